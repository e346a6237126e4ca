#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf inject -s on made-up recordings, where each answer is known exactly.
# Unpatched perf reads the output. Nothing is recorded, so the rig is not needed.

# shellcheck source=tools/testing/perf/common.sh
. "$(dirname "$0")/common.sh"

export HOME=$TAP_TMP
cd "$TAP_TMP" || exit 1
build_programs craft-sched

# craft < SCRIPT: write in.pipe, and the same as a file, in.data.
craft() {
	./craft-sched >in.pipe && "$patched" inject -i in.pipe -o in.data
}

# blocks FILE: print "STACK=MILLISECONDS" for each sched_switch sample, on one line.
blocks() {
	{ "$stock" script -i "$1" -F event,period,ip 2>/dev/null || echo "unreadable"; } |
		awk '/sched_switch:/ { printf "%s%s=%s", sep, $3, $1 / 1e6; sep = " "; next }
		     !/sched_wak/ { print }'
}

# expect WHAT BLOCKS WARNING-REGEX [OPTION...] < SCRIPT
# The answer must be the same from a file or a pipe, and into either.
expect() {
	local what=$1 wanted=$2 warning=$3 got=() from

	shift 3
	must craft
	for from in in.data -; do
		run "$patched" inject -s "$@" -i "$from" -o out.data < <(cat in.pipe)
		got+=("$status $(blocks out.data)")
		"$patched" inject -s "$@" -i "$from" < <(cat in.pipe) 2>/dev/null | blocks - >piped
		got+=("${PIPESTATUS[0]} $(<piped)")
	done
	is "$what" "$(printf '%s\n' "${got[@]}" | uniq)" "0 $wanted"
	if [[ $warning ]]; then
		like "$what: warning" "$err" "$warning"
	elif [[ $err ]]; then
		not_ok "$what: no warning" "$err"
	fi
}

# refuse WHAT ERROR-REGEX [OPTION...] < SCRIPT
refuse() {
	./craft-sched >in.pipe
	run "$patched" inject -s -i in.pipe -o out.data "${@:3}"
	like "$1" "$((status != 0)) $err" "^1 .*$2"
}

# same_as_upstream WHAT: the patched and the unpatched perf inject must give the same samples
# for the last crafted recording. The raw data is not compared, since the unpatched one
# overwrites the start of it.
same_as_upstream() {
	local fields=comm,tid,cpu,time,period,event,ip

	must "$stock" inject -s -i in.data -o before.data
	must "$patched" inject -s -i in.data -o after.data
	is "$1" "$("$stock" script -i after.data -F "$fields")" \
		"$("$stock" script -i before.data -F "$fields")"
}

expect "system-wide: a block ends at the switch to its task" "b=20 a=300" "" <<-END
	event sched_switch branches
	100 0 5 sched_switch S 0 0xa
	110 1 6 sched_switch S 0 0xb
	130 0 0 sched_switch R 6 0x1d1e
	400 1 0 sched_switch R 5 0x1d1e
END
is "the branch stack is carried over, and the time is the block's end" \
	"$("$stock" script -i out.data -F tid,time,brstack | xargs)" \
	"6 0.130000: 0xb/0xb/-/-/-/0//- 5 0.400000: 0xa/0xa/-/-/-/0//-"
run "$patched" inject -s -i out.data -o twice.data
like "injecting twice is refused" "$((status != 0)) ${err//$'\n'/ }" "^1 .*not one switch"

states="event sched_switch branches switch-events
	100 0 5 sched_switch S 0 0xa
	101 0 5 out
	400 0 5 in
	410 0 5 sched_switch D 0 0xb
	510 0 5 in
	520 0 5 sched_switch R 0 0xc
	527 0 5 in
	530 0 5 sched_switch T 0 0xd
	532 0 5 in
	600 0 5 exit"
expect "context-switch records: preempted time is left out" "a=300 b=100 d=2" "" <<<"$states"
expect "sleeping only" "a=300 d=2" "" --sched-states=sleeping <<<"$states"
expect "uninterruptible only" "b=100" "" --sched-states=uninterruptible <<<"$states"
expect "preempted only" "c=7" "" --sched-states=preempted <<<"$states"
expect "all states" "a=300 b=100 c=7 d=2" "" \
	--sched-states=sleeping,uninterruptible,preempted <<<"$states"
is "unpatched perf report tells the states apart" \
	"$("$stock" report -q -i out.data --raw-trace --show-total-period --sort prev_state |
		awk 'NF { print $1, $(NF - 1), $NF }' | xargs)" \
	"73.35% 300000000 1 24.45% 100000000 2 1.71% 7000000 0 0.49% 2000000 4"
expect "-s together with -b" "a=300 b=100 d=2" "" -b <<<"$states"

expect "per task, sched_switch alone: upper bounds" "a=310 b=190" "when 2 blocks ended" <<-END
	event sched_switch branches
	100 0 5 sched_switch S 0 0xa
	410 0 5 sched_switch S 0 0xb
	600 0 5 exit
	900 0 6 exit
END

expect "a wake-up ends a block, but not a preemption" "a=50 c=30" "" \
	--sched-states=sleeping,preempted <<-END
	event sched_switch branches switch-events
	event sched_wakeup
	100 0 5 sched_switch S 0 0xa
	150 1 6 sched_wakeup 5
	170 0 5 in
	200 0 5 sched_switch R 0 0xc
	210 1 6 sched_wakeup 5
	230 0 5 in
END
like "other events pass through" "$("$stock" script -i out.data -F event)" sched_wakeup

expect "still blocked at the end" "b=10 a=900" "" <<-END
	event sched_switch branches switch-events
	100 0 5 sched_switch S 0 0xa
	200 0 6 sched_switch S 0 0xb
	210 0 6 in
	1000 -1 -1 lost-samples 0
END

expect "a task that has exited is not blocked" "a=10" "" <<-END
	event sched_switch branches
	event sched_process_exit
	100 0 5 sched_switch S 0 0xa
	110 0 0 sched_switch R 5 0x1d1e
	120 0 5 sched_process_exit 5
	121 0 5 exit
	122 0 5 sched_switch X 0 0xdead
	900 0 0 sched_switch R 6 0x1d1e
END

expect "a reused tid does not inherit a block" "b=20 d=30" "" <<-END
	event sched_switch branches switch-events
	100 0 5 sched_switch S 0 0xa
	200 0 9 fork 5
	210 0 5 in
	220 0 5 sched_switch S 0 0xb
	240 0 5 in
	300 0 7/1 sched_switch S 0 0xc
	400 0 7/2 sched_switch S 0 0xd
	430 0 7/2 in
END

expect "a thread that execs under its leader's tid is not left blocked" "a=50" "upper bound" <<-END
	event sched_switch branches
	100 0 6/5 sched_switch S 0 0xa
	150 0 5/5 exec
	900 0 5/5 exit
END

expect "in a PID namespace" "a=30 b=40" "" <<-END
	event sched_switch branches switch-events pid-namespace
	event sched_wakeup
	100 0 5 sched_switch S 0 0xa
	130 0 5 in
	200 0 5 sched_switch S 0 0xb
	240 0 6 sched_wakeup 5
	900 0 5 exit
END

expect "lost records: a block counts only up to the loss" "a=50 c=20" \
	"12 records were lost. 2 blocks" <<-END
	event sched_switch branches switch-events
	100 0 5 sched_switch S 0 0xa
	150 1 7 in
	200 0 6 sched_switch S 0 0xb
	500 1 7 lost 12
	600 0 5 in
	610 0 6 in
	700 0 5 sched_switch S 0 0xc
	720 0 5 in
	0 0 0 lost-samples 12
END

expect "records lost at the very end" "a=50" "3 records were lost" <<-END
	event sched_switch branches switch-events
	100 0 5 sched_switch S 0 0xa
	150 0 7 in
	1000 -1 -1 lost-samples 0
	0 0 0 lost-samples 3
END

expect "CPUs out of order within a round" "a=30 b=50" "" <<-END
	event sched_switch branches switch-events
	130 0 5 in
	0 0 0 round
	100 1 5 sched_switch S 0 0xa
	200 1 5 sched_switch S 0 0xb
	0 0 0 round
	250 0 5 in
	0 0 0 round
END

stats="100 0 5 sched_switch S 0 0xa
	399 0 0 sched_stat_sleep 5 299
	400 0 0 sched_stat_wait 5 1
	400 0 5 in
	410 0 5 sched_switch D 0 0xb
	500 0 0 sched_stat_blocked 5 90
	510 0 5 in
	520 0 5 sched_switch R 0 0xc
	527 0 0 sched_stat_wait 5 7
	527 0 5 in
	530 0 5 sched_stat_runtime 5 3
	600 0 5 sched_process_exit 5"
stat_events() {
	echo "event sched_switch $1"
	printf "event %s $2\n" sched_stat_{sleep,blocked,wait,runtime} sched_process_exit
}
expect "schedstats on: the kernel's figures" "a=299 a=1 b=90 c=7 c=3" "" \
	< <(stat_events "branches hw-index" "branches hw-index" && echo "$stats")
same_as_upstream "schedstats on: the same samples as from unpatched perf inject"
expect "sample types that differ" "a=299 a=1 b=90 c=7 c=3" "" \
	< <(stat_events "branches weight" no-period && grep -v runtime <<<"$stats" &&
		echo "530 0 5 sched_stat_wait 5 3")
is "a field after a branch stack without hw_idx stays in place" \
	"$("$stock" script -i out.data -F weight 2>&1 | grep -v 'missing HEADER_NRCPUS' |
		uniq | xargs)" 777
check "perf's own test of writing such a sample" \
	grep -q ': Ok$' <("$patched" test -F "Sample parsing" 2>&1)
expect "schedstats on, one state" "b=90" "" --sched-states=uninterruptible \
	< <(stat_events branches "" && echo "$stats")
expect "schedstats off: the switches stand in" "a=300 b=100 c=7" "" \
	< <(stat_events branches "" && grep -v sched_stat <<<"$stats")

expect "schedstats on: a wake-up seen twice counts once, and the last block too" \
	"a=299 b=500" "" <<-END
	event sched_switch branches
	event sched_stat_sleep
	event sched_waking
	100 0 5 sched_switch S 0 0xa
	398 1 6 sched_waking 5
	399 1 6 sched_stat_sleep 5 299
	399 1 6 sched_stat_sleep 5 299
	500 0 5 sched_switch S 0 0xb
	1000 1 6 exit
END

old_style="event sched_switch
	event sched_stat_sleep
	100 0 5 sched_switch S 0 0xa
	399 0 0 sched_stat_sleep 5 299
	400 0 0 sched_switch R 5 0x1d1e
	500 0 5 sched_switch S 0 0xb
	1000 0 0 sched_switch R 6 0x1d1e"
expect "no branch stacks: only what sched_stat says" "a=299" "1 blocks have no sched_stat" \
	<<<"$old_style"
same_as_upstream "no branch stacks: the same samples as from unpatched perf inject"
expect "no branch stacks: nor a block that ends before the first sched_stat" "a=299" \
	"1 blocks have no sched_stat" <<-END
	event sched_switch
	event sched_stat_sleep
	50 1 9 sched_switch S 0 0xe
	64 1 0 sched_switch R 9 0x1d1e
	100 0 5 sched_switch S 0 0xa
	399 0 0 sched_stat_sleep 5 299
	400 0 0 sched_switch R 5 0x1d1e
END
same_as_upstream "... and those are the same samples as from unpatched perf inject"
expect "no branch stacks: --sched-states adds the rest" "a=299 b=500" "" --sched-states=sleeping \
	<<<"$old_style"

expect "schedstats on, but only the samples about other tasks arrive" "a=300" "" <<-END
	event sched_switch switch-events
	event sched_stat_sleep
	90 0 5 sched_stat_sleep 23 1000
	100 0 5 sched_switch S 0 0xa
	400 0 5 in
END

expect "schedstats on: no stack from before a loss" "a=50" "1 records were lost" <<-END
	event sched_switch branches
	event sched_stat_sleep
	100 0 5 sched_switch S 0 0xa
	150 0 7 in
	500 0 7 lost 1
	600 0 7 sched_stat_sleep 5 80
END

expect "a group read by :S, with blocks that end out of order" "b=20 a=300" "" <<-END
	event sched_switch branches group switch-events
	event sched_wakeup
	100 0 5 sched_switch S 0 0xa
	110 0 6 sched_switch S 0 0xb
	130 0 6 in
	400 0 5 in
END
unlike "the group's other counter gets no blocked time" \
	"$("$stock" script -i out.data -F event)" sched_wakeup

block="100 0 5 sched_switch S 0 0xa
	400 0 5 in"
must craft <<<"event sched_switch branches no-period weight"$'\n'"$block"
must "$patched" inject -s -i in.data -o out.data
is "a sample with no period gains one" "$(blocks out.data)" "a=300"
refuse "but not in a pipe" "no period" -o - <<<"event sched_switch no-period"$'\n'"$block" 2>/dev/null
refuse "no timestamps" "Record with -T" <<<"event sched_switch no-time"$'\n'"$block"
refuse "no raw data" "which task" <<<"event sched_switch no-raw"$'\n'"$block"
refuse "raw data cut short" "damaged" <<<"event sched_switch short-raw"$'\n'"$block"
refuse "an unknown state" "Unknown state 'busy'" --sched-states=sleeping,busy <<<"$states"
refuse "an empty state" "Unknown state ''" --sched-states=sleeping, <<<"$states"
run "$patched" inject -s -o out.data < <(head -c 300 in.pipe)
like "a pipe that ends early" "$((status != 0)) $err" "^1 .*ends within its tracing data"
expect "no sched_switch" "" "no sched:sched_switch" <<<$'event sched_wakeup\n100 0 5 sched_wakeup 6'
