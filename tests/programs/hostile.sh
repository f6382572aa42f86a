#!/usr/bin/env bash
# Model files that claim huge sizes or nest without end are refused by name, within 1 GB. A limit on CPU time catches a hang.
# The argument is the examples' folder.
source "$(dirname "$0")/common.sh"
PATH=$1:$PATH

for i in $(seq 20); do echo "Line $i of a text."; done >text.txt
train=(pretrain --objective causal --data text.txt --width 16 --steps 1)
"${train[@]}" --out sound >/dev/null 2>&1

capped() { (ulimit -v 1000000 -t 10 && exec "$@" --threads 1); }
nested() { head -c 20000000 /dev/zero | tr '\0' '['; }
# header TEXT: a safetensors file of that header alone.
header() { python3 -c 'import sys; text = sys.stdin.buffer.read(); sys.stdout.buffer.write(len(text).to_bytes(8, "little") + text)'; }
config() { python3 -c 'import json, sys; print(json.dumps(json.load(open("sound/config.json")) | json.loads(sys.argv[1])))' "$1"; }

# refused FILE TEXT: the model with stdin as that file.
refused() {
  rm -rf model && cp -r sound model && cat >"model/$1"
  refuses 1 "$2" capped generate --model model --prompt Line
}

capped generate --model sound --prompt Line >/dev/null
for file in config.json tokenizer.json generation_config.json; do
  nested | refused $file "$file: JSON must not nest deeper than 64"
  rm model/$file && truncate -s 1T model/$file
  refuses 1 "$file: the file must have at most" capped generate --model model --prompt Line
done

nested | header | refused model.safetensors "must not nest deeper than 64"
printf '\xff\xff\xff\xff\xff\xff\xff\x7f{}' | refused model.safetensors "it claims a header of"
echo '{"w": {"dtype": "F32", "shape": [250000000000], "data_offsets": [0, 1000000000000]}}' | header |
  refused model.safetensors "the file is cut off"
echo '{"w": {"dtype": "F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}}' | header |
  refused model.safetensors "at most 2^56 elements"

config '{"n_layer": 1000000000}' | refused config.json "n_layer must be a whole number from 1 to 1024"
config '{"n_layer": 1024, "n_embd": 4194304, "n_inner": 4194304, "vocab_size": 4194304, "n_positions": 4194304}' |
  refused config.json "must have shape"
config '{"num_labels": 4000000000}' | refused config.json "num_labels must be"
for family in bert roberta distilbert albert electra deberta-v2 llama mistral t5 bart; do
  sizes=$(printf '"%s": 4194304, ' vocab_size hidden_size d_model dim head_dim max_position_embeddings)
  layers=$(printf '"%s": 1024, ' num_hidden_layers n_layers num_layers encoder_layers decoder_layers num_hidden_groups inner_group_num)
  heads=$(printf '"%s": 2, ' num_attention_heads num_key_value_heads n_heads num_heads encoder_attention_heads decoder_attention_heads)
  echo "{$sizes $layers $heads \"sinusoidal_pos_embds\": true, \"model_type\": \"$family\"}" | refused config.json "error: model: "
done

nested | header >sound/checkpoint.safetensors
refuses 1 "must not nest deeper than 64" capped "${train[@]}" --out sound --resume
