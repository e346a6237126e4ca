#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What one sched_switch sample costs with each kind of call graph, at depth 16.
# Each figure is the difference between a long and a short run, divided by the
# difference in switches, so that starting and stopping perf does not count.
set -euo pipefail

DEPTH=16 SHORT=500 LONG=4500

counter() {
	lbrvm-counters --all | awk -v name="$1" '$1 == name { print $2 }'
}

# measure SWITCHES [PERF-OPTION...]: print "SAMPLES BYTES INSTRUCTIONS".
measure() {
	local workload=("$program" "$DEPTH" "$1") before after samples

	before=$(counter instructions)
	if (($# == 1)); then
		"${workload[@]}"
		echo "$1 0 $(($(counter instructions) - before))"
		return
	fi
	perf-stock record -q -N -B --no-bpf-event -m 64M -o perf.data -e sched:sched_switch \
		"${@:2}" -- "${workload[@]}"
	after=$(counter instructions)
	perf-stock report -i perf.data --stats >stats
	if grep LOST stats >&2; then
		echo "sample-cost: records were lost; raise perf's buffer size" >&2
		return 1
	fi
	samples=$(awk '/SAMPLE events/ { print $3; exit }' stats)
	echo "$samples $(stat -c %s perf.data) $((after - before))"
	mv perf.data last.data
}

# row LABEL [PERF-OPTION...]: also sets $bytes.
row() {
	local short long switches

	measure "$SHORT" "${@:2}" >short.txt
	measure "$LONG" "${@:2}" >long.txt
	read -r -a short <short.txt
	read -r -a long <long.txt
	switches=$((long[0] - short[0]))
	bytes=$(((long[1] - short[1]) / switches))
	printf '%-36s %12s %20s\n' "$1" "$bytes" $(((long[2] - short[2]) / switches))
}

in_guest() {
	local bytes ours depth

	cd /dev/shm
	cp "$1" program
	program=$PWD/program
	printf '%-36s %12s %20s\n' "perf record -e sched:sched_switch" bytes/sample \
		instructions/switch
	row "(not recording)"
	row "no call graph" --no-switch-events
	row "--call-graph lbr" --call-graph lbr
	ours=$bytes
	depth=$(perf-stock script -i last.data -F brstack | awk '{ print NF }' | sort | uniq -c |
		sort -n | awk 'END { print $2 }')
	row "--call-graph lbr --switch-events" --call-graph lbr --switch-events
	row "--call-graph dwarf" --call-graph dwarf
	echo "At depth $depth, lbr takes 1/$((bytes / ours)).$((bytes * 10 / ours % 10))" \
		"of the bytes of dwarf (goal: 1/10 or less at depth $DEPTH)."
	((depth == DEPTH))
}

if [[ ${1-} == --in-guest ]]; then
	in_guest "$2"
	exit
fi

self=$(realpath "$0")
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$self")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"
scratch_dir
compile "$SCRATCH/deep-switches" deep-switches.c
"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --cpu skylake,count-instructions=on --smp 1 -- \
	"$self" --in-guest "$SCRATCH/deep-switches" </dev/null
