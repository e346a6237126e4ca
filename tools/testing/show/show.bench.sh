#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool show beside eu-stack, on 1,000 blocked threads of this machine.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

ROUNDS=7

build_lbrtool
compile "$TAP_TMP/hangs" hangs.c -g
start_blocked "$TAP_TMP/hangs" threads 1000
sleep 0.5

switches() {
	cat /proc/"$pid"/task/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }'
}

commands=("eu-stack -p" "$LBRTOOL show" "$LBRTOOL show --no-lines" "$LBRTOOL show --json")
woken=(0 0 0 0)
for ((round = 0; round < ROUNDS; round++)); do
	for i in "${!commands[@]}"; do
		before=$(switches)
		begin=${EPOCHREALTIME/[.,]/}
		# shellcheck disable=SC2086 # several words
		must ${commands[i]} "$pid"
		echo $((${EPOCHREALTIME/[.,]/} - begin)) >>"$TAP_TMP/times.$i"
		must wait_until 60 is_blocked "$pid"
		woken[i]=$((woken[i] + $(switches) - before))
		# lbrtool would see that eu-stack has just woken the threads, and spend time
		# on checking whether they poll.
		((i)) || sleep 0.5
	done
done

median() {
	sort -n "$TAP_TMP/times.$1" | sed -n "$((ROUNDS / 2 + 1))p"
}

echo "1,000 threads; median of $ROUNDS interleaved runs; libc6-dbg $(
	dpkg-query -W libc6-dbg >/dev/null 2>&1 && echo installed || echo absent)"
printf '%-26s %9s %9s %18s\n' command ms speed 'switches in target'
for i in "${!commands[@]}"; do
	awk -v name="${commands[i]##*/}" -v us="$(median "$i")" -v peer="$(median 0)" \
		-v woken=$((woken[i] / ROUNDS)) \
		'BEGIN { printf "%-26s %9.1f %8.1fx %18d\n", name, us / 1000, peer / us, woken }'
done
