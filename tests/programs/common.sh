# What the tests of whole programs share. Each runs in a new, empty folder.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# refuses STATUS TEXT COMMAND...: the command must exit with that status and say that on stderr.
refuses() {
  local status=0
  "${@:3}" >/dev/null 2>stderr.txt || status=$?
  ((status == $1)) && grep -qF -- "$2" stderr.txt || fail "${*:3} gave status $status and: $(cat stderr.txt)"
}

# figure NAME FILE: a number from the JSON object that ends a trainer's output.
figure() { tail -n 1 "$2" | grep -oP "\"$1\":\K[-0-9.e]+"; }

holds() { awk "BEGIN { exit !($1) }" || fail "$1"; }
