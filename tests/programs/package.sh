#!/usr/bin/env bash
# Uses an installed heed as other people's builds do. Arguments: the build folder, the compiler, Eigen's headers.
source "$(dirname "$0")/common.sh"
compile=("$2" -std=c++20 -Wall -Wextra -Wconversion -Werror -I prefix/include -isystem "$3")

cmake --install "$1" --prefix prefix >/dev/null
cmake -S "$root/tests/programs/consumer" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_CXX_COMPILER="$2" >/dev/null
cmake --build consumer
consumer/consumer

refuses 1 "drop -ffast-math" "${compile[@]}" -ffast-math -E -x c++ prefix/include/heed/core.hpp

# The README starts with the first example. Every other snippet must compile, as the body of a function unless it
# starts with a namespace, a /// line or main.
diff <(awk '/^```/ && inside { exit } inside; /^```cpp/ { inside = 1 }' "$root/README.md") "$root/examples/first_model.cpp"
pages=("$root/README.md" "$root"/docs/*.md)
if mpi=$(pkg-config --variable=includedir ompi); then
  compile+=(-isystem "$mpi")
else
  echo "Skipped: the snippet of docs/ranks.md, which needs OpenMPI."
  pages=("${pages[@]/*ranks.md//dev/null}")
fi
awk '/^```/ && inside { inside = 0; if (body !~ /Spotter/) print (body ~ /^(namespace|\/\/\/|int main)/ ? body : "void snippet" ++count "() {\n" body "}") }
     inside && /^#include/ { print; next }
     inside { body = body $0 "\n" }
     /^```cpp/ { inside = 1; body = "" }' "${pages[@]}" >snippets.cpp
"${compile[@]}" -Wno-unused -include heed/heed.hpp -include iostream -fsyntax-only snippets.cpp
