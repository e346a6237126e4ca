#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Accesses to the PMU per context switch: ours, beside perf's on the stock kernel.
# Arguments: the CPUs to measure; all by default.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=tools/testing/kernel/cost.sh
. "$(dirname "$0")/cost.sh"

CPUS=(skylake haswell sapphirerapids "sapphirerapids,xsaves=off" zen4)
DEPTHS=(4 16 30)
ROUNDS=3000
# This period is so long that perf takes no sample, so only its work at switches is counted.
PERF_PERIOD=2000000000
TOTALS="lbrvm-counters; grep ^ctxt /proc/stat"

# measure COLUMN MODE DEPTH [WRAPPER...]: print one cell of the table.
measure() {
	local totals=$TOTALS output

	[[ $1 == perf ]] || totals+="; echo captures \$(cat $SYSFS/stats/captures)"
	output=$("${@:4}" ./ping-pong "$3" "$ROUNDS" "$totals")
	growth <<<"$output"
	[[ $1 == perf || $1 == off ]] || ((grown[captures] >= 2 * ROUNDS)) ||
		die "$2 on the $1 path made only ${grown[captures]} captures"
	echo "$2 $3 $1 $((grown[msr_reads] + grown[msr_writes])) ${grown[xsaves]} ${grown[ctxt]}"
}

# each_row FUNCTION: call it with each mode and depth.
each_row() {
	local depth

	for depth in "${DEPTHS[@]}"; do
		grep -q AuthenticAMD /proc/cpuinfo || "$1" call-stack "$depth"
	done
	"$1" branches 16
}

our_row() {
	local path

	echo off >"$SYSFS/mode"
	measure off "$@"
	echo "$1" >"$SYSFS/mode"
	for path in fast full; do
		[[ $path == fast && $1 == branches ]] ||
			! echo "$path" 2>/dev/null >"$SYSFS/switch_path" || measure "$path" "$@"
	done
}

perf_row() {
	local how=(--call-graph lbr)

	[[ $1 == call-stack ]] || how=(-b)
	measure perf "$@" perf record -q -B -N -o /run/perf.data -e cycles:u -c "$PERF_PERIOD" \
		"${how[@]}" --
}

ours() { each_row our_row; }
perfs() { each_row perf_row; }

# print_rows CPU: turn the cells on standard input into rows.
print_rows() {
	awk -v cpu="$1" '
	function show(row, column) { return (row, column) in cell ? cell[row, column] : "-" }
	{
		row = sprintf("%-11s %5d", $1, $2)
		if (!(row in known))
			rows[known[row] = ++count] = row
		accesses[row, $3] = ($4 + $5) / $6
		cell[row, $3] = sprintf($5 ? "%.1f+%.1fx" : "%.1f", $4 / $6, $5 / $6)
	}
	END {
		for (i = 1; i <= count; i++) {
			row = rows[i]
			best = (row, "fast") in cell ? "fast" : "full"
			printf "%-26s %s %5s %6s %10s %11s %9.1f%%\n", cpu, row, show(row, "off"),
				show(row, "fast"), show(row, "full"), show(row, "perf"),
				100 * accesses[row, best] / accesses[row, "perf"]
		}
	}'
}

main() {
	local cpu cells

	(($#)) || set -- "${CPUS[@]}"
	build_workload ping-pong
	echo "MSR accesses per context switch of a pipe ping-pong; +Nx: XSAVES and XRSTORS"
	printf '%-26s %-11s %5s %5s %6s %10s %11s %10s\n' \
		cpu mode depth off fast full "perf record" ours/perf
	for cpu; do
		cells=$(in_rig "$cpu" patched ours && in_rig "$cpu" stock perfs)
		print_rows "$cpu" <<<"$cells"
	done
}

start "$@"
