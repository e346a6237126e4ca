#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# why.bench.sh [THREADS]: lbrtool why beside lbrtool show, on so many blocked threads of this
# machine (3,000), and on ten times as many.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

ROUNDS=5
threads=${1:-3000}

build_lbrtool
cd "$TAP_TMP" || exit 1
ulimit -n "$(ulimit -H -n)"
compile knots knots.c -g

# measure HOW COUNT: sets ms[COMMAND] to the median of interleaved runs.
measure() {
	local round command begin

	start_blocked ./knots "$@"
	# show would spend time on checking whether threads that have just started are polling.
	sleep 0.5
	rm -f show.times why.times
	for ((round = 0; round < ROUNDS; round++)); do
		for command in show why; do
			begin=${EPOCHREALTIME/[.,]/}
			must "$LBRTOOL" "$command" "$pid"
			echo $(((${EPOCHREALTIME/[.,]/} - begin) / 1000)) >>"$command.times"
		done
	done
	for command in show why; do
		ms[$command]=$(jq -s 'sort | .[length / 2 | floor]' "$command.times")
	done
	stop_started
}

declare -A ms
echo "median of $ROUNDS interleaved runs; growth is why's time over that of the row above"
printf '%-8s %8s %9s %9s %9s %7s\n' waits threads 'show ms' 'why ms' why/show growth
# A deadlock of all threads, an idle pool, and one epoll with a socket for every fourth thread.
for how in ring pool sockets; do
	smaller=0
	for count in "$threads" $((threads * 10)); do
		measure "$how" "$count"
		awk -v how="$how" -v count="$count" -v show="${ms[show]}" -v why="${ms[why]}" \
			-v smaller="$smaller" 'BEGIN {
			printf "%-8s %8d %9d %9d %8.2fx %7s\n", how, count, show, why, why / show,
				smaller ? sprintf("%.1fx", why / smaller) : "" }'
		smaller=${ms[why]}
	done
done
