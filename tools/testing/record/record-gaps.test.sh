#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record while its target and the machine change: it invents no time, and says what
# it has missed. Arguments: the scenes to play, each as SCENE-SOURCE.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

SCENES=({returns,restarts,cpu_returns,setuid_child,setgid_parent,setgid_brief}-lbr
	{plain_thread,window,headless}-lbr {restarts,arming}-bpf descriptors-auto)
[[ ${LBR_TEST_LONG-} != 1 ]] ||
	SCENES+=({leaves,cpu_is_new,cpu_of_process,setuid,setuid_thread,threads}-{lbr,bpf} arming-lbr
		{returns,cpu_returns,setuid_child,setgid_parent,plain_thread,window,headless}-bpf)
(($# == 0)) || SCENES=("$@")

# naps_under FUNCTION: how many of the napper's sleeps are recorded there, with whole stacks.
naps_under() {
	paths "$name.data" "under(\"$1\") | map(select(.frames[-1].function == \"_start\").count) |
		add // 0"
}

is_followed() {
	between "$name: $1" "$(naps_under "${2:-after}")" 10 1000000
}

invents_no_block() {
	local napped

	napped=$(sed -n 's/^napped for \([0-9]*\) ms/\1/p' "$name.log")
	between "$name: no block spans its 100 naps" "$(paths "$name.data" '[under("linger")[] |
		select(.flags | index("estimated") | not).max_ns] | max / 1e6 | floor')" 1 $((napped - 1))
}

tells_of_gap() {
	like "$name: record tells of the gap" "$(<"$name.log")" "warning: [0-9]+ gap.*: $1"
	between "$name: and so does the report" "$(paths "$name.data" .lost)" 1 100
}

is_silent() {
	all_like "$name: there is no warning or error" "$(grep lbrtool: "$name.log")" \
		'^lbrtool: recorded'
}

check_leaves() { invents_no_block; }

check_returns() {
	invents_no_block
	is_followed "a thread is recorded again once it is back in the cgroup"
}

check_restarts() {
	is_followed "the new cgroup is recorded" before
	tells_of_gap "the cgroup was made anew"
}

check_cpu_returns() {
	invents_no_block
	is_followed "the CPU is recorded once it is online"
	tells_of_gap "a CPU came online"
}

check_cpu_is_new() { check_cpu_returns; }
check_cpu_of_process() { check_cpu_returns; }

check_setuid() {
	is_followed "the program is recorded"
	if [[ $source == lbr ]]; then tells_of_gap "a setuid program"; else is_silent; fi
	is "$name: no block is a guess" "$(paths "$name.data" 'any(.paths[].flags[]; . == "estimated")')" \
		false
}

check_setuid_child() { check_setuid; }
check_setgid_parent() { check_setuid; }
check_setuid_thread() { check_setuid; }
check_setgid_brief() { tells_of_gap "a setuid program"; }

check_plain_thread() {
	is_followed "a program that a second thread execs is recorded"
	is_silent
}

check_window() {
	# shellcheck disable=SC2016 # a variable of jq's
	is "$name: the duration is that of a block from start to end" "$(paths "$name.data" \
		'.duration_ns as $all | under("pause_below") | map(.total_ns) | add == $all')" true
	is_silent
}

check_threads() {
	between "$name: threads that come and go have whole stacks" "$(paths "$name.data" \
		'under("request") | map(select(.flags - ["summed", "blocked-at-start", "blocked-at-end"] ==
		 []).count) | add')" \
		10 1000000
	is "$name: every frame has a file" \
		"$(paths "$name.data" '[under("request")[].frames[].file] | all')" true
	is "$name: no block is a guess" "$(paths "$name.data" 'any(.paths[].flags[]; . == "estimated")')" \
		false
	is_silent
}

check_headless() { check_threads; }

check_arming() {
	is "$name: what is armed during a recording stays armed, and nothing else does" \
		"$(grep -v lbrtool: "$name.log" | paste -s -d ';')" \
		'modes call-stack call-stack default;groups call-stack call-stack;off after SIGKILL'
}

check_descriptors() {
	like "source auto says why it is not lbr" "$(<"$name.log")" \
		'from source bpf, not lbr: too few descriptors.*ulimit -n'
}

build_lbrtool
cd "$TAP_TMP" || exit 1
build_programs odd-waits turnover
relay "recording in the rig" "$LBRVM" --smp 2 -- "$GUEST" "${SCENES[@]}" </dev/null
for name in "${SCENES[@]}"; do
	source=${name#*-}
	"check_${name%-*}"
done
