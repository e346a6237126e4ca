#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What call stacks cost on real programs: ours, beside perf's on the stock kernel.
# Arguments: the workloads; all by default. LBR_CPU names another CPU, and
# LBR_PROFILE=1 lists where the kernel's instructions go.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=tools/testing/kernel/cost.sh
. "$(dirname "$0")/../kernel/cost.sh"
# shellcheck source=tools/testing/stacks/workloads.sh
. "$(dirname "$0")/workloads.sh"

read -r -a NAMES <<<"${LBR_WORKLOADS:-nginx redis python bash postgres throws}"
# Long enough that perf takes no sample: only its switches are counted.
PEER=(perf record -q -B -N -o /run/peer.data -e cycles:u -c 2000000000 --call-graph lbr)
SAMPLE_PERIOD=10007
WARM_SCALE=8

accesses() {
	lbrvm-counters | awk '/^(msr_|xsaves)/ { total += $2 } END { print total }'
}

# The processes that the workload has started so far, which is the program without its clients.
program_pids() {
	local child children

	read -r -a children <"/proc/$1/task/$1/children" || true
	for child in "${children[@]}"; do
		((child == $$)) || { echo "$child" && program_pids "$child"; }
	done
}

# Sample the program's kernel instructions, and count its switches.
start_profile() {
	mkfifo /run/control /run/reply
	set -m
	perf record -q -B -N -m 16M -o /run/profile.data -g --kernel-callchains \
		-e "instructions/period=$SAMPLE_PERIOD/k" -e context-switches/period=1,call-graph=no/ \
		-D -1 --control fifo:/run/control,/run/reply \
		-p "$(program_pids "$PPID" | paste -s -d ,)" >/dev/null 2>&1 &
	echo $! >/run/profiler
	echo enable >/run/control
	read -r </run/reply
}

stop_profile() {
	local pid

	pid=$(</run/profiler)
	kill -INT "$pid"
	while grep -s -q -E "^State:.[^Z]" "/proc/$pid/status"; do sleep 0.1; done
	rm /run/profiler /run/control /run/reply
}

# The workload runs one of these before and after its second load.
toggle_profile() {
	if [[ -e /run/profiler ]]; then stop_profile; else start_profile; fi
}

note_accesses() {
	accesses >>/run/marks
}

armed() (
	echo call-stack >"/proc/$BASHPID/lbr_mode"
	exec "$@"
)

# count_accesses NAME WRAPPER...: print those of a whole run, and of a warm load.
count_accesses() {
	local start marks

	"$WORKLOAD" "$1"
	start=$(accesses)
	"${@:2}" "$WORKLOAD" "$1"
	echo -n "$(($(accesses) - start)) "

	LBR_SCALE=$WARM_SCALE "${@:2}" "$WORKLOAD" "$1" "'$BENCHMARK' --in-guest note_accesses"
	mapfile -t marks </run/marks
	rm /run/marks
	echo $((marks[1] - marks[0]))
}

ours() {
	local name

	for name in "${NAMES[@]}"; do
		echo "$name $(count_accesses "$name" armed)"
		LBR_SCALE=$WARM_SCALE armed "$WORKLOAD" "$name" "'$BENCHMARK' --in-guest toggle_profile"
		mv /run/profile.data "$name.data"
	done
}

peers() {
	local name

	for name in "${NAMES[@]}"; do
		count_accesses "$name" "${PEER[@]}" --
	done
}

# instructions NAME: print the switches, the instructions a switch below our hooks, and
# how many of those were in proofs.
instructions() {
	"$("$LBR_ROOT/scripts/cache-path" perf-patched)" script -f -i "$1.data" -F event,ip,sym \
		-k "$("$LBR_ROOT/scripts/cache-path" patched)/vmlinux" --no-inline 2>/dev/null |
		awk -v period="$SAMPLE_PERIOD" -v profile="${LBR_PROFILE-}" \
			-v sorter="sort -rn | head -n 20 >&2" '
		/^ *context-switches/ { switches++; leaf = "counted"; next }
		/^ *instructions/ { leaf = ""; interrupted = proving = 0; next }
		leaf == "" { leaf = $2 }
		$2 ~ /^asm_(sysvec|common)_/ { interrupted = 1 }
		$2 == "lbr_stack_learn" { proving = 1 }
		$2 ~ /^__lbr_stack_|^lbr_stack_work/ && leaf != "counted" && !interrupted {
			ours++
			proofs += proving
			by_leaf[leaf]++
			leaf = "counted"
		}
		END {
			printf "%d %d %d\n", switches, ours * period / switches, proofs * period / switches
			if (profile)
				for (leaf in by_leaf)
					printf "%8.0f %s\n", by_leaf[leaf] * period / switches, leaf | sorter
		}'
}

main() {
	local cpu=${LBR_CPU:-skylake} name whole warm peer_whole peer_warm switches added proofs

	(($# == 0)) || export LBR_WORKLOADS="$*"
	scratch_dir
	cd "$SCRATCH"
	chmod 755 .
	prepare_workloads
	in_rig "$cpu" patched ours >our-rows
	in_rig "$cpu" stock peers >peer-rows

	echo "MSR accesses on $cpu, ours and perf's; instructions added to a warm program's switch"
	printf '%-10s %27s %27s %9s %13s %10s\n' program "whole run" warm switches instructions \
		"in proofs"
	while read -r name whole warm peer_whole peer_warm; do
		read -r switches added proofs < <(instructions "$name")
		printf '%-10s %9d %9d %6d%% %9d %9d %6d%% %9d %13d %10d\n' "$name" \
			"$whole" "$peer_whole" $((100 * whole / peer_whole)) \
			"$warm" "$peer_warm" $((100 * warm / peer_warm)) "$switches" "$added" "$proofs"
	done < <(paste our-rows peer-rows)
}

start "$@"
