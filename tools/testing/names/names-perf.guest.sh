#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records two-waits in each way. The current directory gets NAME.data and NAME.log.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

results=$PWD
cd "$TAP_TMP" || exit 1
at_exit "cp -r ./*.data ./*.log '$results'"

# record NAME OPTION...
record() {
	perf record -q --no-bpf-event --buildid-mmap -o "$1.data" "${@:2}" -- \
		"$results/${PROGRAM:-two-waits}" >"$1.log" || not_ok "perf record ${*:2}"
}

switches=(-e sched:sched_switch --switch-events)
record dwarf "${switches[@]}" --call-graph dwarf
record short-copies "${switches[@]}" --call-graph dwarf,64
record context-switches -e context-switches -c 1 --switch-events --call-graph dwarf
record sampled -e context-switches -g
record threads --threads -z -a "${switches[@]}" --call-graph dwarf
record all -a -e sched:sched_switch --call-graph dwarf,1024
PROGRAM=framed record off-cpu --off-cpu -e dummy
dmesg >kernel.log
