#!/usr/bin/env bash
# From plain text to tuned models, without a download. The argument is the examples' folder.
source "$(dirname "$0")/common.sh"
PATH=$1:$PATH

names=(Ada Bob Eve Max) places=(Rome Oslo Lima) views=(good fine dull poor)
printf 'Text;Label;Stars\r\n' >views.csv
printf 'text\ttext2\tscore\n' >pairs.tsv
for name in "${names[@]}"; do for place in "${places[@]}"; do for i in 0 1 2 3; do
  view=${views[i]} other=${views[3 - i]} label=$( ((i < 2)) && echo happy || echo sad)
  printf '%s lives in %s. The food is %s. So %s is %s.\n\n' "$name" "$place" "$view" "$name" "$label" >>text.txt
  printf 'The food in %s is %s.;%s;%s,5\r\n' "$place" "$view" "$label" $((4 - i)) >>views.csv
  printf '{"text": "%s lives in %s. The food is"}\n' "$name" "$place" >>starts.jsonl
  printf '%s is %s\tThe food is %s\t%s\n' "$name" "$label" "$view" 5 "$name" "$label" "$other" 0 >>pairs.tsv
  printf '%s B-person\nlives O\nin O\n%s B-place\n\n' "$name" "$place" >>names.conll
  printf '{"question": "Who?", "context": "In %s lives %s.", "answer": "%s"}\n' "$place" "$name" "$name" >>qa.jsonl
  printf '{"question": "%s?", "choices": ["dull", "good", "poor"], "label": "B"}\n' "$name" >>choice.jsonl
  printf '{"source": "%s lives in %s.", "target": "%s is happy."}\n' "$name" "$place" "$name" >>seq2seq.jsonl
  printf '{"prompt": "%s?", "completion": "good", "chosen": "good", "rejected": "%s"}\n' "$name" "$place" >>chat.jsonl
done; done; done

first() { figure "$1" <(head -n 1 "$2/metrics.jsonl"); }
for objective in mlm nsp sop electra span denoise causal; do
  pretrain --objective $objective --data text.txt --valid text.txt --width 32 --steps 80 --validate-every 80 --batch-size 16 --max-length 48 --out $objective >out.txt
  holds "$(figure val_loss out.txt) < 0.7 * $(first loss $objective)"
done
# The masked model has seen no pair, so it does worse on them than on its own text, but far better than with a new head.
pretrain --objective sop --model mlm --data text.txt --steps 2 --out further >out.txt
holds "$(figure val_masked_loss out.txt) < 0.8 * $(first loss mlm)"
pretrain --objective distil --teacher mlm --data text.txt --steps 20 --out student >out.txt
grep -q '"num_hidden_layers": 1' student/config.json || fail "the student is not half as deep"
refuses 1 "absent.txt" pretrain --data absent.txt --out mlm --overwrite
refuses 2 "--teacher" pretrain --objective distil --data text.txt

tune() { finetune --lr 3e-3 --steps 200 --validate-every 200 --overwrite --out tuned "$@" >out.txt; }
for cheap in "" "--freeze 1" "--adapters 8" "--lora 4 --lora-targets all-linear"; do
  # shellcheck disable=SC2086
  tune --model mlm --data views.csv $cheap
  holds "$(figure val_accuracy out.txt) == 1"
  echo "The food in Rome is dull." | predict --model tuned | grep -q '^{"label":"sad"' || fail "predict after $cheap"
done
echo "The food is good." | predict --model tuned/adapter | grep -q '^{"label":"happy"' || fail "the adapter alone"
mv tuned teacher
tune --teacher teacher --data views.csv --test views.csv
holds "$(figure test_accuracy out.txt) == 1"
tune --task tag --model mlm --data names.conll
echo "Eve lives in Oslo" | predict --model tuned | grep -q '"label":"place"' || fail "tagging"
tune --task qa --model mlm --data qa.jsonl
holds "$(figure val_exact_match out.txt) == 1"
tune --task choice --model nsp --data choice.jsonl
holds "$(figure val_accuracy out.txt) == 1"
tune --task regress --model mlm --data views.csv --label-column stars
holds "$(figure val_loss out.txt) < 0.1"
tune --task embed --model mlm --data pairs.tsv
holds "$(figure val_spearman out.txt) > 0.7"
echo "Ada is sad" | embed --model tuned | grep -q '^\[' || fail "embed"
tune --task embed --loss contrastive --model mlm --data pairs.tsv
holds "$(figure val_spearman out.txt) > 0.7"
tune --task seq2seq --model span --data seq2seq.jsonl
holds "$(figure val_bleu out.txt) > 99"
refuses 1 "Stars" finetune --model mlm --data views.csv --label-column rating
refuses 1 "--out must not hold a model" finetune --model mlm --data views.csv --out mlm --overwrite
refuses 1 "cannot resume with another data set" finetune --task seq2seq --model span --lr 3e-3 --data seq2seq.jsonl --valid seq2seq.jsonl --out tuned --resume
refuses 1 'got "nothing"' finetune --model mlm --data views.csv --lora --lora-targets nothing

assist() { align "$@" --data chat.jsonl --valid chat.jsonl --steps 32 --validate-every 32 >out.txt; }
assist sft --model causal --lr 1e-2 --out sft
holds "$(figure val_loss out.txt) < 0.5"
[[ $(echo "Ada?" | chat --model sft) == good ]] || fail "the tuned model does not answer and stop"
assist dpo --model sft --lora --lr 1e-2 --out dpo
holds "$(first loss dpo) > 0.6930 && $(first loss dpo) < 0.6932 && $(figure val_accuracy out.txt) == 1"
assist reward --model mlm --lr 3e-3 --out reward
holds "$(figure val_accuracy out.txt) == 1"
align ppo --model causal --reward teacher --reward-label happy --data starts.jsonl --valid starts.jsonl --prompt-tokens 20 --max-new-tokens 2 \
  --lr 2e-3 --steps 64 --validate-every 64 --out ppo >out.txt
holds "$(figure val_reward out.txt) > $(first reward ppo) + 1"
refuses 1 "none of the 44 examples leaves anything to learn" align sft --model causal --data chat.jsonl --max-length 8
