#!/usr/bin/env bash
source "$(dirname "$0")/common.sh"
program=$1

for _ in $(seq 150); do printf 'the año is long, and the day is short.\r\n'; done >text.txt
"$program" --data text.txt --steps 150 --out gpt --prompt "the añ" --temperature 0 --max-new-tokens 100 >out.txt
holds "$(figure val_loss out.txt) < 0.2"
holds "$(grep -cx 'the año is long, and the day is short.' out.txt) == 2"

for flags in "--preset gru" "--preset lstm --precision bf16" "--bpe 270 --recompute --top-k 3"; do
  # shellcheck disable=SC2086
  "$program" --data text.txt --steps 12 --batch-size 2 --max-new-tokens 70 --out other --overwrite $flags >out.txt
  holds "$(figure val_loss out.txt) < $(figure loss <(head -n 1 other/metrics.jsonl))"
done
refuses 2 "--data" "$program"
refuses 1 "absent.txt" "$program" --data absent.txt
refuses 1 "Z" "$program" --data text.txt --prompt Z
