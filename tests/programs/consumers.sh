#!/usr/bin/env bash
# Trains a model outside the checkout, through each way of getting heed that package.sh leaves out.
source "$(dirname "$0")/common.sh"
cp -r "$root/tests/programs/consumer" project
export CMAKE_GENERATOR=Ninja

through() {
  cmake -S project -B "$1" "$2" >/dev/null 2>stderr.txt || fail "$1: $(cat stderr.txt)"
  cmake --build "$1" >out.txt && "$1/consumer" || fail "$1: $(cat out.txt)"
  echo "$1: trained"
}

cmake -S "$root" -B packed >/dev/null
cmake --build packed --target package >/dev/null
tar -xf packed/heed-*.tar.gz
through cpack -DCMAKE_PREFIX_PATH="$(echo "$PWD"/heed-*)"
through FetchContent -DHEED_URL="file://$root"
through add_subdirectory -DHEED_FOLDER="$root"

read -ra libraries < <(pkg-config --cflags --libs eigen3 libutf8proc libpcre2-8)
g++ -std=c++20 -I "$root/include" project/*.cpp "${libraries[@]}" -pthread -o bare
./bare
echo "g++ -I: trained"
