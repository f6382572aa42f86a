#!/usr/bin/env bash
source "$(dirname "$0")/common.sh"
translate=$1

"$translate" train --out toy >out.txt
holds "$(figure val_accuracy out.txt) > 0.98 && $(figure test_bleu out.txt) > 90"
printf '\xef\xbb\xbfThe woman does not sell the shirts.\r\n\nThe white car is not expensive.' | "$translate" run --model toy >es.txt
diff es.txt <(printf 'La mujer no vende las camisas.\n\nEl coche blanco no es caro.\n')
refuses 1 "holds an earlier run" "$translate" train --out toy
refuses 1 "stdin: line 1" "$translate" run --model toy <<<$'\xff'
refuses 1 "absent/config.json" "$translate" run --model absent
refuses 2 "--preset" "$translate" train --preset huge

for i in $(seq 40); do printf 'Number %d, please.\tEl número %d, por favor.\tCC-BY\n' "$i" "$i"; done >pairs.txt
for preset in small wide gru; do
  train=("$translate" train --data pairs.txt --preset $preset --steps 4 --batch-size 8)
  "${train[@]}" --out $preset-1 --threads 1 >out.txt
  "${train[@]}" --out $preset-2 --threads 2 --resume >out.txt
  cmp $preset-1/model.safetensors $preset-2/model.safetensors
  "${train[@]}" --out $preset-2 --resume >out.txt
  holds "$(figure resumed_from_step out.txt) == 4"
  holds "$(printf '%s\nNumber 1.\n' "$(seq -s ' ' 130)" | "$translate" run --model $preset-1 --beams 2 | wc -l) == 2"
done
refuses 1 "another learning rate" "${train[@]}" --out gru-2 --resume --lr 0.5
echo "No tab here" >>pairs.txt
refuses 1 "pairs.txt: line 41" "$translate" train --data pairs.txt --out bad
[[ ! -e bad ]] || fail "a refused run left a folder"

# A folder of version 1 still opens.
diff <("$translate" run --model "$root/tests/fixtures/translator_v1" <<<"Good night.") <(echo "buenas noches")
