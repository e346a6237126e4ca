#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Guest instructions that each tool adds to a context switch of "perf bench sched
# pipe". All instructions count, the tool's own process too, once it has settled.
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"

WORK=/run/offcpu-cost
# The workload has two processes. A process group of its own lets us end both.
WORKLOAD=(setsid bash -c "echo \$\$ >$WORK/pid; exec perf bench sched pipe -l 1000000000")

# per_switch [TOOL...]: TOOL is given the workload to start.
per_switch() {
	local tool

	rm -f "$WORK/pid"
	"$@" "${WORKLOAD[@]}" >"$WORK/log" 2>&1 &
	tool=$!
	until [[ -s $WORK/pid ]]; do
		kill -0 "$tool" 2>/dev/null || die "the tool ended early: $(<"$WORK/log")"
		sleep 0.5
	done
	"$meter" || exit
	kill -- "-$(<"$WORK/pid")"
	wait "$tool" 2>/dev/null || true
}

has_bpf_link() {
	[[ $(ls -l "/proc/$1/fd") == *bpf_link* ]]
}

# offcputime cannot start a command, so start both here.
under_offcputime() {
	local tracer

	offcputime --user-threads-only &
	tracer=$!
	until has_bpf_link "$tracer"; do
		kill -0 "$tracer"
		sleep 0.2
	done
	"$@" || true
	kill "$tracer"
}

# row LABEL TOOL...: sets $added.
row() {
	added=$(per_switch "${@:2}")
	added=$((added - untraced))
	printf '  %-44s %6d' "$1" "$added"
}

peer() {
	row "$@"
	echo
	((best && best <= added)) || best=$added
}

ours() {
	row "lbrtool record $*" lbrtool record -o "$WORK/data" "$@" --
	printf '   %d%% of the best peer\n' $((100 * added / best))
}

# in_guest KERNEL METER
in_guest() {
	local meter=$2 untraced added best=0
	local off_cpu=(perf record --off-cpu --event dummy --no-buildid -o "$WORK/perf.data")

	mkdir "$WORK"
	untraced=$(per_switch)
	echo "$1 kernel: instructions added to a switch of $untraced"
	peer offcputime under_offcputime
	peer "perf record --off-cpu" "${off_cpu[@]}" --
	peer "perf record --off-cpu -a" "${off_cpu[@]}" -a --
	ours --source bpf
	if [[ $1 == stock ]]; then
		ours --stacks lbr
		ours --source bpf --min-time 1ms
	else
		row "  of which the kernel's capture" lbrtool run --
		echo
	fi
}

if [[ ${1-} == --in-guest ]]; then
	in_guest "${@:2}"
	exit
fi
PATH=$PATH:/usr/sbin command -v offcputime >/dev/null ||
	die "offcputime is missing: apt-get install libbpf-tools"
scratch_dir
"$LBR_ROOT/scripts/build" lbrtool
compile "$SCRATCH/switch-meter" switch-meter.c
for kernel in stock patched; do
	"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --kernel "$kernel" --smp 1 \
		--cpu skylake,count-instructions=on -- \
		"$0" --in-guest "$kernel" "$SCRATCH/switch-meter"
done
