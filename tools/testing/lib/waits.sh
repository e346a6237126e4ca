# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Compares recorded times with the bounds that a program measured by programs/stopwatch.h.
# LOG is the program's output, and NAME is one of the waits in it. Source it after tap.sh.

# perf_clock_skew KERNEL-LOG: prints by how many millionths perf's clock runs faster or slower
# than the program's. The kernel measures the CPU's clock rate twice as it boots. perf and
# the scheduler keep the first result, and CLOCK_MONOTONIC takes the second.
perf_clock_skew() {
	awk '/ tsc: (Detected|Refined).* MHz/ && match($0, /[0-9.]+ MHz/) {
		second = substr($0, RSTART, RLENGTH) + 0
		if (!first)
			first = second
	} END { printf "%.0f\n", 1e6 * sqrt((second - first) ^ 2) / first + 1 }' "$1"
}

# read_bounds LOG NAME: sets $least and $most, in nanoseconds. For times that perf took, first
# set $clock_skew from perf_clock_skew.
read_bounds() {
	read -r _ least most < <(grep -a "^$2 [0-9]* [0-9]*$" "$1")
	least=$((least - least * ${clock_skew:-0} / 1000000))
	most=$((most + most * ${clock_skew:-0} / 1000000))
}

# check_time WHAT NANOSECONDS LOG NAME
check_time() {
	local least most

	read_bounds "$3" "$4"
	between "$1" "$2" $((least ? least : 1)) "$most"
	diag "$2 ns recorded; the program measured $least to $most"
}

# check_shares WHAT TEXT LOG: TEXT is a perf report of two-waits. The percentages beside
# long_wait and short_wait must be in the ratio that the program measured.
check_shares() {
	local least most long_least long_most long short

	read_bounds "$3" long_wait
	long_least=$least long_most=$most
	read_bounds "$3" short_wait
	long=$(share_of long_wait <<<"$2") short=$(share_of short_wait <<<"$2")
	# perf rounds each share, so allow one hundredth of a percent either way.
	between "$1" "$long" $(((short - 1) * long_least / most - 1)) \
		$(((short + 1) * long_most / (least ? least : 1) + 1))
	diag "long_wait has $long and short_wait $short hundredths of a percent"
}

# share_of FUNCTION: the first percentage on the first line that has both, times 100.
share_of() {
	awk -v name="$1" '$0 ~ "%.*" name && match($0, /[0-9.]+%/) {
		printf "%.0f\n", 100 * substr($0, RSTART, RLENGTH - 1)
		exit
	}'
}
