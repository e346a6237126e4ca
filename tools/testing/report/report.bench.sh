#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool report beside perf inject -s and perf report, on this machine.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

SWITCHES=1000000
ROUNDS=3

build_report_tools
[[ -n ${LBRVM_NO_BUILD-} ]] || must "$LBR_ROOT/scripts/build" perf-patched
perf=$("$LBR_ROOT/scripts/cache-path" perf-patched)
cd "$TAP_TMP" || exit 1

# measure NAME COMMAND...: adds a line to NAME.runs: CPU seconds, elapsed seconds, peak KiB.
measure() {
	/usr/bin/time -o time.txt -f '%U %S %e %M' "${@:2}" >"$1.out" 2>"$1.err" ||
		die "failed: ${*:2}: $(<"$1.err")"
	awk '{ print $1 + $2, $3, $4 }' time.txt >>"$1.runs"
}

# median NAME: the line of the run with the median CPU time.
median() {
	sort -n "$1.runs" | sed -n "$((ROUNDS / 2 + 1))p"
}

must "$MAKE_RECORDING" small.data switches $SWITCHES
must "$MAKE_RECORDING" large.data switches $((10 * SWITCHES))
sync small.data large.data
for ((round = 0; round < ROUNDS; round++)); do
	measure inject "$perf" inject -s -i small.data -o injected.data
	measure perf "$perf" report --stdio -i injected.data
	rm injected.data
	measure small "$LBRTOOL" report --top 0 small.data
	measure large "$LBRTOOL" report --top 0 large.data
done
# A tool that dropped samples would look fast, so check that each saw them all.
must grep -q "in $SWITCHES blocks" small.out
must grep -q "in $((10 * SWITCHES)) blocks" large.out
must grep -q -E '^# Samples: (1M|999K|1000K)' perf.out

echo "$SWITCHES switches ($(du -m small.data | cut -f 1) MiB), 64 threads, 256 stacks of depth 17"
echo "median of $ROUNDS interleaved runs of each command"
awk -v runs="$(median inject) $(median perf) $(median small) $(median large)" 'BEGIN {
	split(runs, n)
	row = "%-36s %7.2f %10.2f %9.1f\n"
	peak = n[3] > n[6] ? n[3] : n[6]
	printf "%-36s %7s %10s %9s\n", "", "CPU s", "elapsed s", "peak MiB"
	printf row, "perf inject -s", n[1], n[2], n[3] / 1024
	printf row, "perf report --stdio", n[4], n[5], n[6] / 1024
	printf row, "lbrtool report", n[7], n[8], n[9] / 1024
	printf row, "lbrtool report, 10 times the size", n[10], n[11], n[12] / 1024
	printf "ours is %.1f times as fast, in %.1f%% of the memory\n", (n[1] + n[4]) / n[7],
		100 * n[9] / peak
	printf "10 times the size takes %.1f times the time and %.2f times the memory\n",
		n[10] / n[7], n[12] / n[9]
}'
