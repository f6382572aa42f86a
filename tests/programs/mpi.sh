#!/usr/bin/env bash
# Trains on several ranks. Arguments: the examples' folder, and OpenMPI's launcher.
source "$(dirname "$0")/common.sh"
[[ -n ${2:-} ]] || { echo "Skipped: this build has no MPI." && exit 77; }
PATH=$1:$PATH
on=("$2" --allow-run-as-root --oversubscribe --mca btl self,vader --mca mpi_yield_when_idle 1 -n)

# close NAME FILE FILE: a figure at the end of both files agrees to 1e-5.
close() { holds "($(figure "$1" "$2") / $(figure "$1" "$3") - 1) ^ 2 < 1e-10"; }

# The windows are of unequal lengths, and the last batch has fewer than there are ranks.
for i in $(seq 41); do echo "Line $i of a text that is $((i * i)) long."; done >text.txt
train=(language_model --data text.txt --batch-size 5 --accumulate 2 --steps 20 --lr 1e-3 --max-new-tokens 0)
"${train[@]}" --out one >one.txt
for ranks in 2 "3 --shard-optimizer"; do
  read -r count flag <<<"$ranks"
  "${on[@]}" "$count" "${train[@]}" --out "ranks$count" ${flag:+"$flag"} >out.txt
  holds "$(grep -c val_loss out.txt) == 1"
  close val_loss out.txt one.txt
  for name in loss grad_norm; do close $name "ranks$count/metrics.jsonl" one/metrics.jsonl; done
done

# A dead rank ends the job, which goes on from a sharded run's checkpoint on another number of ranks.
train=(language_model --data text.txt --batch-size 5 --steps 60 --lr 3e-4 --max-new-tokens 0)
"${train[@]}" --out whole >whole.txt
"${on[@]}" 2 "${train[@]}" --out broken --shard-optimizer >/dev/null 2>&1 &
until [[ -e broken/model.safetensors ]]; do kill -0 $! && sleep 0.01; done
pkill -9 -n -P $!
if wait $!; then fail "the job outlived a rank"; fi
"${on[@]}" 3 "${train[@]}" --out broken --resume >out.txt
holds "$(figure resumed_from_step out.txt) > 0"
close val_loss out.txt whole.txt

# The other trainers, with a rank that has no example, and an error of rank 0 that the others must not wait for.
train=(pretrain --data text.txt --width 32 --dropout 0 --max-length 32 --batch-size 3 --steps 20)
"${train[@]}" --out bert >one.txt
"${on[@]}" 2 "${train[@]}" --out bert2 >out.txt
close val_loss out.txt one.txt
printf 'text,label\nline 1,a\nlong,b\ntext,a\nof a,b\nthat is,a\n' >five.csv
train=(finetune --model bert --data five.csv --valid five.csv --batch-size 1 --lora)
"${train[@]}" --out tuned >one.txt
"${on[@]}" 2 "${train[@]}" --out tuned2 >out.txt
close val_loss out.txt one.txt
refuses 1 "holds an earlier run" timeout 60 "${on[@]}" 2 "${train[@]}" --out tuned2
