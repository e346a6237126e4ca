#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# keep-memory.bench.sh [MINUTES]: the memory of a flight recorder of the whole machine, from
# each source, while processes come and go. The default is 30 minutes.
set -euo pipefail

# shellcheck source=tools/testing/kernel/cost.sh
. "$(dirname "$0")/../kernel/cost.sh"

ROWS=10

own_memory() {
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

# Each long sleep is a suspect, and each long wait for the lock a stall.
come_and_go() {
	flock /run/lock sleep 2 &
	sleep 0.2
	flock /run/lock true &
	for _ in {1..10}; do
		echo word | sort | cat >/dev/null
		sleep 0.3
	done
}

watch_memory() {
	local source keepers=() row

	for source in lbr bpf; do
		lbrtool record -a --source "$source" --keep 30s --save-on 1s --save-limit 2M \
			-o "/run/$source" 2>"/run/$source.log" &
		keepers+=($!)
	done
	printf '%7s %10s %6s %9s %9s\n' minutes "last pid" saves "lbr, KiB" "bpf, KiB"
	SECONDS=0
	for ((row = 1; row <= ROWS; row++)); do
		while ((SECONDS < row * LBR_MINUTES * 60 / ROWS)); do
			come_and_go
		done
		printf '%7d %10d %6d %9d %9d\n' $((SECONDS / 60)) \
			"$(</proc/sys/kernel/ns_last_pid)" "$(cat /run/*.log | grep -c 'saved the')" \
			"$(own_memory "${keepers[0]}")" "$(own_memory "${keepers[1]}")"
	done
	kill -INT "${keepers[@]}"
	wait "${keepers[@]}"
}

main() {
	"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --smp 1 --timeout 0 -- \
		env LBR_MINUTES="${1:-30}" "$BENCHMARK" --in-guest watch_memory </dev/null
}

start "$@"
