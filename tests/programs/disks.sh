#!/usr/bin/env bash
# Trains on a disk that is full, and on one that is read-only. The argument is the examples' folder.
if [[ -z ${2:-} ]]; then
  unshare --map-root-user --mount true || { echo "Skipped: mounting a small disk needs a user namespace." && exit 77; }
  exec unshare --map-root-user --mount bash "$0" "$1" inside
fi
source "$(dirname "$0")/common.sh"
PATH=$1:$PATH
mkdir disk
mount -t tmpfs -o size=40m none disk
trap 'umount disk; rm -rf "$scratch"' EXIT

for i in $(seq 20); do echo "Line $i of a text."; done >text.txt
train=(language_model --data text.txt --max-new-tokens 0 --resume)
"${train[@]}" --steps 2 --out disk/run >/dev/null
cp -r disk/run before
unharmed() { for file in model.safetensors checkpoint.safetensors tokenizer.json; do cmp {before,disk/run}/$file; done; }

# The disk fills at the first small file, and then within the checkpoint.
for room in 0 16 3000; do
  rm -f disk/filler
  head -c $(($(df --output=avail -B1 disk | tail -n 1) - room * 1024)) /dev/zero >disk/filler
  refuses 1 "No space left on device" "${train[@]}" --steps 4 --out disk/run
  unharmed
done
rm disk/filler

mount -o remount,ro,bind disk
refuses 1 "Read-only file system" "${train[@]}" --steps 4 --out disk/run
unharmed
mount -o remount,rw,bind disk

"${train[@]}" --steps 4 --out disk/run >/dev/null
"${train[@]}" --steps 4 --out before >/dev/null
unharmed
