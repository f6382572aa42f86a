#!/usr/bin/env bash
# Kills and interrupts a trainer, which must still end with the same bits. The argument is the examples' folder.
source "$(dirname "$0")/common.sh"
PATH=$1:$PATH
RANDOM=1

# An epoch is one step, so the run spends most of its time on saving.
echo "The keeper lit the lamp, and the ships went by. The lamp burned all night." >text.txt
train=(pretrain --data text.txt --valid text.txt --width 16 --max-length 512 --threads 1 --steps 150 --resume)
for _ in 1 2 3; do cat text.txt text.txt >twice.txt && mv twice.txt text.txt; done
"${train[@]}" --out whole >/dev/null 2>&1

same_as_whole() {
  for file in model.safetensors checkpoint.safetensors; do cmp "$1/$file" "whole/$file"; done
  diff <(sed 's/,"tokens_per_second":[^,}]*//' "$1/metrics.jsonl") <(sed 's/,"tokens_per_second":[^,}]*//' whole/metrics.jsonl)
}

# Each start loads what the kill before it left, and would exit with an error if it could not.
for ((kills = 0; kills < 100; )); do
  status=0
  timeout --foreground -s KILL "0.$(printf %03d $((5 + RANDOM % 120)))" "${train[@]}" --out killed >/dev/null 2>stderr.txt || status=$?
  case $status in
    137) kills=$((kills + 1)) ;;
    0 | 124) same_as_whole killed && rm -r killed ;;
    *) fail "after $kills kills: $(cat stderr.txt)" ;;
  esac
done
"${train[@]}" --out killed >/dev/null 2>&1
same_as_whole killed

for signal in INT TERM; do
  "${train[@]}" --out $signal >/dev/null 2>interrupted.txt &
  until [[ -e $signal/checkpoint.safetensors ]]; do kill -0 $! && sleep 0.002; done
  kill -STOP $!
  refuses 1 "another trainer is using this folder" "${train[@]}" --out $signal
  kill -$signal $!
  kill -CONT $!
  if wait $!; then fail "SIG$signal did not stop the run"; fi
  "${train[@]}" --out $signal >out.txt 2>/dev/null
  holds "$(figure resumed_from_step out.txt) == $(grep -oP 'interrupted at step \K\d+' interrupted.txt)"
  same_as_whole $signal
done
