#!/usr/bin/env bash
# Farms on two Ray nodes, loses one on the way, and compares the dataset with a local run's.
#   benchmarks/cluster.sh SMALL OUT     SMALL is a workspace from benchmarks.small
# A Ray node probes outside addresses, so all of it runs in namespaces that have only loopback. That needs root.
set -euo pipefail
if [ "${ISOLATED:-}" != 1 ]; then
    ISOLATED=1 exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi
head=10.99.0.1  # Ray takes 127.0.0.1 to mean a single node
ip link set lo up && ip address add $head/32 dev lo
export RAY_USAGE_STATS_ENABLED=0
RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex())") && export RAY_AUTH_TOKEN
small=$1 out=$2 episodes=24
mkdir -p "$out" && cp -a "$small" "$out/local" && cp -a "$small" "$out/ray"

node=(--node-ip-address $head --num-cpus 1 --object-store-memory 100000000 --disable-usage-stats)
ray start --head --port 6379 --include-dashboard false "${node[@]}" > /dev/null
setsid ray start --block --address $head:6379 "${node[@]}" > /dev/null &
second=$!
until [ "$(pgrep -c -x raylet)" = 2 ]; do kill -0 $second && sleep 1 || exit 1; done

datafarm farm "$out/ray" --episodes $episodes --cluster $head:6379 &
farm=$!
while kill -0 $farm && [ "$(find "$out/ray" -path "*/episodes/*" -name episode.json 2> /dev/null | wc -l)" -lt $((episodes / 2)) ]; do sleep 0.2; done
echo "Ray workers: $(pgrep -c '^ray::'). Killing the second node."
pkill -9 --session $second
wait $farm
echo "Nodes left: $(pgrep -c -x -r R,S,D raylet)"

datafarm farm "$out/local" --episodes $episodes 2> /dev/null
python -c "
import sys; from pathlib import Path; from benchmarks.small import fingerprint
ray, local = (fingerprint(Path(sys.argv[1], name)) for name in ('ray', 'local'))
print('The same dataset:', ray == local); sys.exit(ray != local)" "$out"
