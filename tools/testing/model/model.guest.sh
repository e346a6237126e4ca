#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# model.guest.sh CPU DEPTH STEP...: run those steps, which are functions of this file
# or of registers.sh. The recordings stay in the current directory for the host.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cpu=$1 depth=$2
# shellcheck source=tools/testing/model/registers.sh
. "$(dirname "$0")/registers.sh"

# record NAME ARGUMENT...
record() {
	must perf-stock record -q --no-buildid --no-bpf-event -o "$TAP_TMP/$1.data" "${@:2}"
	cp "$TAP_TMP/$1.data" .
}

# total NAME
total() {
	lbrvm-counters --all | sed -n "s/^$1 //p"
}

count_loop() {
	must perf-stock stat -x , -o counts -e instructions:u,branches:u,cycles:u ./loop
	must perf-stock stat -x , -o rings -e '{instructions:u,instructions:k,instructions}' ./loop
}

# long-loop runs at the same time, and puts other calls in the LBR. It must be the last to
# exit, because after an exit Linux 6.12 can skip the restore, and leave the dead task's calls
# in place.
record_calls() {
	total xsaves >xsaves-before
	record calls -e cycles:u -c 200003 --call-graph lbr \
		sh -c "./long-loop & ./loop; ./loop32; kill \$!; wait"
	total xsaves >xsaves-after
}

record_branches() {
	record branches -e cycles:u -c 200003 -b sh -c './loop; ./loop32'
	record filtered -e cycles:u -c 200003 -j ind_call,u ./loop
	record frozen -e branches:u -c 200003 -j any,u,k ./loop
}

record_bts() {
	total pmis >pmis-before
	record bts -e branches:u -c 1 -d -m 512 ./short-loop
	total pmis >pmis-after
}

record_intel_bts() {
	record intel-bts -e intel_bts//u --per-thread ./short-loop
}

nmis() {
	awk '$1 == "NMI:" { print $2 }' /proc/interrupts
}

check_watchdog() {
	local before deadline=$((SECONDS + 300))

	if [[ ${LBR_TEST_LONG-} != 1 ]]; then
		skip "$cpu: the NMI watchdog ticks" "takes billions of cycles; set LBR_TEST_LONG=1"
		return
	fi
	before=$(nmis)
	echo 2 >/proc/sys/kernel/watchdog_thresh
	echo 1 >/proc/sys/kernel/nmi_watchdog
	while (($(nmis) == before && SECONDS < deadline)); do
		./long-loop
	done
	check "$cpu: the NMI watchdog ticks" test "$(nmis)" -gt "$before"
	echo 0 >/proc/sys/kernel/nmi_watchdog
}

check_no_pmu() {
	run perf-stock stat -x , -e instructions ./short-loop
	like "$cpu: perf finds no counter" "$err" '^<not supported>'
	is "$cpu: no access is counted" "$(lbrvm-counters)" $'msr_reads 0\nmsr_writes 0\nxsaves 0'
}

# The upper bound leaves room for the instructions of the shell and the kernel.
check_instruction_total() {
	local before spent

	before=$(total instructions)
	taskset -c 1 ./long-loop
	spent=$(($(total instructions) - before))
	check "$cpu: the instruction total follows 900 million on another CPU" \
		test "$spent" -gt 900000000 -a "$spent" -lt 990000000
}

check_code_patching() {
	is "$cpu: code that another CPU patches never stays stale" "$(./patch-race)" "0 stale of 500"
}

# msr-probe needs CPU 1 to itself, because any other program there would write to its LBR. So
# move every process to CPU 0, also those that copy our output to the host.
for task in /proc/[0-9]*; do
	[[ ! -e $task/exe ]] || must taskset -p 1 "${task#/proc/}"
done
# On a busy host, interrupts seem slow to perf, which would then drop samples.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
dmesg >boot.log
for step in "${@:3}"; do
	"$step"
done
