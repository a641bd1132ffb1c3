#!/usr/bin/env bash
# Starts the testbed as a suite of cluster tests needs it: up-for.sh [placement]
set -euo pipefail
testbed=$(dirname "${BASH_SOURCE[0]}")/testbed.sh

# Leaves each node so many GiB, which the tests can fill.
leave() { awk -v left=$(($1 << 20)) '/MemTotal/ { print "--system-reserved=memory=" ($2 > left ? $2 - left : 0) "Ki" }' /proc/meminfo; }

if [[ ${1:-} == placement ]]; then
    # Node objects with no kubelet stay ready, and the clients' rate limits do not hide what steering costs.
    readonly FAST="--kube-api-qps=5000 --kube-api-burst=5000"
    TESTBED_KUBELET_ARGS=$(leave 3) TESTBED_SCHEDULER_ARGS=$FAST TESTBED_METRICS_RESOLUTION=3 \
        TESTBED_CONTROLLER_ARGS="$FAST --node-monitor-grace-period=1h" "$testbed" up --nodes 3
else
    TESTBED_KUBELET_ARGS=$(leave 4) "$testbed" up
fi
