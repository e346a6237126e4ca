#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the recordings, each as NAME.data with NAME.log beside it. The host analyses them,
# because it is much faster.
# Usage: perf-blocked-time.guest.sh patched|stock PROGRAMS
set -u

SYS_PAUSE=34
kernel=$1 programs=$2 results=$PWD
switch=(-e sched:sched_switch)
lbr=("${switch[@]}" --call-graph lbr)
stats=(-e sched:sched_stat_sleep -e sched:sched_process_exit)
quick=(-N -B --no-bpf-event)

# record NAME stock|patched OPTION... -- COMMAND...
record() {
	"perf-$2" record "${quick[@]}" -o "$1.data" "${@:3}" >"$1.log" 2>&1
	echo "status $?" >>"$1.log"
}

# record_piped NAME OPTION...: NAME.data is what comes out of perf inject.
record_piped() {
	perf-patched record "${quick[@]}" -o - "${@:2}" 2>"$1.log" | perf-patched inject -s |
		cat >"$1.data"
}

now_ns() {
	echo "${EPOCHREALTIME/./}000"
}

# record_stuck NAME OPTION...: interrupt perf once the thread has been blocked for a second.
# NAME.log gets the bounds of that block, in the form of programs/stopwatch.h.
record_stuck() {
	local perf tid start blocked interrupted

	start=$(now_ns)
	mkfifo fifo
	perf-patched record "${quick[@]}" -q -o "$1.data" "${@:2}" -- \
		"$programs/block-states" stuck >fifo &
	perf=$!
	read -r tid <fifo
	rm fifo
	until [[ $(<"/proc/$tid/syscall") == "$SYS_PAUSE "* ]]; do sleep 0.05; done
	blocked=$(now_ns)
	sleep 1
	interrupted=$(now_ns)
	kill -INT "$perf"
	wait "$perf"
	echo "never_wakes $((interrupted - blocked)) $(($(now_ns) - start))" >"$1.log"
}

record_patched() {
	local on

	record task stock "${lbr[@]}" -- "$programs/two-waits"
	record branches stock "${switch[@]}" -j any,u --switch-events -- "$programs/two-waits"
	record group stock -e '{sched:sched_switch,cycles:u,instructions:u}:S' --call-graph lbr \
		--switch-events -- "$two_waits" 2
	record states patched "${lbr[@]}" -- "$programs/block-states"
	record_stuck stuck-task "${lbr[@]}"
	record_stuck stuck-all "${lbr[@]}" -a
	# To lose records, give perf one CPU and let a real-time task take it.
	taskset -c 0 perf-patched record "${quick[@]}" -o lost.data -m 2 "${lbr[@]}" -- \
		chrt -f 1 "$programs/deep-switches" 16 1000 >lost.log 2>&1

	for on in 0 1; do
		echo $on >/proc/sys/kernel/sched_schedstats
		record "task-$on" patched "${lbr[@]}" -- "$two_waits"
		record "all-$on" stock "${lbr[@]}" -a -- "$two_waits"
		record "stats-task-$on" patched "${lbr[@]}" "${stats[@]}" -- "$two_waits"
		record "stats-all-$on" stock "${lbr[@]}" "${stats[@]}" -a -- "$two_waits"
	done
	record mixed stock -e sched:sched_switch/call-graph=lbr/ "${stats[@]}" -a -z -- "$two_waits"
	record_piped piped-task "${lbr[@]}" -- "$two_waits"
	record_piped piped-all "${lbr[@]}" -a -- "$two_waits"
}

record_stock() {
	record refused stock "${lbr[@]}" -- true
	echo 1 >/proc/sys/kernel/sched_schedstats
	record upstream stock "${switch[@]}" "${stats[@]}" -g -a -- "$two_waits"

	mkdir bin && ln -s "$(command -v perf-patched)" bin/perf
	PATH=$PWD/bin:$PATH "$(dirname "$0")/../../perf/tests/shell/inject_blocked_time.sh" \
		>perf-test.log 2>&1
	echo "status $?" >>perf-test.log
}

# Waiting for a file of the host's would count as blocked time. Touching the program makes the
# overlay copy it into the guest's memory.
two_waits=$programs/static/two-waits
touch "$two_waits"
cd "$(mktemp -d -p /dev/shm)" || exit 1

cat /sys/kernel/tracing/events/sched/sched_switch/format >"format-$kernel.log"
if [[ $kernel == patched ]]; then record_patched; else record_stock; fi
dmesg >"kernel-$kernel.log"
cp ./*.data ./*.log "$results"
