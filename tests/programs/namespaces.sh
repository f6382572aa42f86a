#!/usr/bin/env bash
# Trains on two hosts that are network namespaces, over TCP. It needs root. The argument is the examples' folder.
source "$(dirname "$0")/common.sh"
"$root/scripts/install-packages" iproute2
PATH=$1:$PATH
hosts=("heed$$-1" "heed$$-2")
trap 'for host in "${hosts[@]}"; do ip netns delete "$host"; done; rm -rf "$scratch"' EXIT

for host in "${hosts[@]}"; do ip netns add "$host"; done
ip link add wire netns "${hosts[0]}" type veth peer name wire netns "${hosts[1]}"
for i in 0 1; do
  ip -n "${hosts[i]}" address add "192.0.2.$((i + 1))/24" dev wire
  for link in lo wire; do ip -n "${hosts[i]}" link set $link up; done
done
# In place of ssh, which gets a host and a command.
cat >enter <<END
#!/usr/bin/env bash
exec ip netns exec ${hosts[1]} unshare --uts bash -c "hostname second; \${*:2}"
END
chmod +x enter

for i in $(seq 41); do echo "Line $i of a text that is $((i * i)) long."; done >text.txt
train=("$1/language_model" --data text.txt --batch-size 5 --steps 20 --lr 1e-3 --max-new-tokens 0 --threads 1)
"${train[@]}" --out one >one.txt
ip netns exec "${hosts[0]}" mpirun --allow-run-as-root --host 192.0.2.1,192.0.2.2 --bind-to none --mca plm_rsh_agent "$PWD/enter" \
  --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire "${train[@]}" --out two >two.txt
holds "($(figure val_loss two.txt) / $(figure val_loss one.txt) - 1) ^ 2 < 1e-10"
sent=$(ip netns exec "${hosts[1]}" cat /sys/class/net/wire/statistics/tx_bytes)
holds "$sent > 20 * $(stat -c %s one/model.safetensors) * 0.9"
echo "Two hosts gave one's loss, and the second sent $sent bytes."
