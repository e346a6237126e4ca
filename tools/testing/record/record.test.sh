#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record from source lbr, and lbrtool report on perf's recordings, in the rig.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"
# shellcheck source=tools/testing/lib/waits.sh
. "$LBR_ROOT/tools/testing/lib/waits.sh"

build_lbrtool
for arguments in "" "-a -p 1" "-p x" "-a --duration 0" "-a --source x" "-a --state Q"; do
	# shellcheck disable=SC2086 # several words
	run "$LBRTOOL" record $arguments
	is "'record $arguments' is bad usage" "$status" 2
done

cd "$TAP_TMP" || exit 1
build_programs two-waits block-states odd-waits hand-over
relay "recording in the rig" "$LBRVM" --smp 2 --timeout 900 -- "$GUEST" </dev/null

# check_two_waits WHAT NAME [LOG]: NAME.data has three rounds of two-waits.
check_two_waits() {
	local function log=${3:-$2}.log got

	for function in long_wait short_wait; do
		mapfile -t got < <(paths "$2.data" "under(\"$function\") | map(select(.state == \"sleeping\"))
			| (map(.total_ns) | add), .[0].max_ns, (.[0] | \"\(.count) \(.flags) \(names)\")")
		check_time "$1: all the time in $function" "${got[0]}" "$log" $function
		check_time "$1: its longest block" "${got[1]}" "$log" $function/longest
		like "$1: its stack is whole" "${got[2]}" "^3 \[\] _start;.*;main;$function;nap;.*nanosleep$"
	done
	is "$1: the spin does not sleep" "$(paths "$2.data" 'under("spin") | map(.sleeping_ns) | add // 0')" 0
}

check_two_waits "a command" command
like "record says what it did" "$(xargs <command.log)" 'recorded [0-9]+ blocks .* source lbr.* status 0'
run perf report -i command.data --stdio -g none -s sym
like "perf report opens a recording, and has its user frames" "$out" '^ +[0-9.]+% .* long_wait'
like "and its kernel frames" "$out" '^ +[0-9.]+% .* do_nanosleep'
check_two_waits "-a" all
is "-a has other processes, but not the kernel's threads" "$(paths all.data '[.paths[].comm] |
	[any(. == "record.guest.sh"), any(test("^kworker|^ksoftirq"))] | @text')" '[true,false]'
check_two_waits "--cgroup" cgroup
is "--cgroup leaves out other processes" "$(paths cgroup.data 'under("consume") | length')" 0
check_two_waits "-o -" piped

# hand-over was running before it was armed, so the hardware never saw its outer calls.
like "-p gives a running process whole stacks" "$(paths attach.data 'under("consume") |
	max_by(.count) | "\(.flags - ["blocked-at-start", "blocked-at-end"]) \(names)"')" \
	'^\[\] _start;.*;main;consume_all;consume;[_a-zA-Z]*read$'
is "and the callers that it has after a break in its record" "$(paths moves.data '[under("linger")[] |
	names | scan("^_start;.*;main;moves;(.*);linger;")[]] | unique | join(" ")')" 'after before'
like "--wakers names the thread and its stack" \
	"$(paths attach.data 'under("consume") | max_by(.count).wakers[0] | "\(.comm) \(names)"')" \
	'^producer .*produce;[_a-zA-Z]*write$'
is "and tells a timer from a task" \
	"$(paths attach.data 'under("usleep") | max_by(.count).wakers[0].interrupt')" true

pid=$(sed -n 's/^pid //p' states.log)
for state in sleeping:sleeping uninterruptible:uninterruptible preempted:runqueue; do
	function=${state%:*}
	check_time "${state#*:} time is under $function()" "$(paths states.data "[.paths[] |
		select(.tids == [$pid] and any(.frames[]; .function == \"$function\")).${state#*:}_ns]
		| add")" states.log "$function"
done
is "run-queue time after a wake-up" \
	"$(paths states.data 'under("sleeping") | map(.runqueue_ns) | add > 0')" true
is "--state and --min-time" "$(paths filtered.data '[(under("uninterruptible") | length > 0),
	.sleeping_ns, all(.paths[]; .median_ns >= 150e6)] | @text')" '[true,0,true]'

# shellcheck disable=SC2016 # a variable of jq's
is "a thread that never runs is blocked for the whole recording" "$(paths stuck.data '
	.duration_ns as $all | under("never_wakes")[0] | "\(.flags) \(.total_ns == $all)"')" \
	'["blocked-at-start","blocked-at-end"] true'
is "so is, from then on, one that blocks during it" \
	"$(paths end.data 'any(under("never_wakes")[]; .flags == ["blocked-at-end"])')" true

is "Ctrl-C ends a recording in good order" "$(<INT.log) $(paths INT.data .truncated)" 'status 0 false'
like "a full disk is a failure" "$(xargs <full.log)" 'No space left.*can be read status 1'
for name in KILL full; do
	run "$LBRTOOL" report --idle show $name.data
	like "$name.data opens" "$out" '^ +consume '
	like "and says what it lacks" "$status $err" '^0 .*was cut off'
	check "and perf opens it too" perf report -i $name.data --stdio
done
like "lost samples are counted" "$(<lost.log)" 'warning: [0-9]+ records lost'
is "and are in the report" "$(paths lost.data .lost)" \
	"$(sed -n -E 's/.*warning: ([0-9]+) records lost.*/\1/p' lost.log)"

perf=$("$LBR_ROOT/scripts/cache-path" perf-patched)
clock_skew=$(perf_clock_skew kernel.log)
check_two_waits "perf record --switch-events" perf-task
is "--format branches agrees with perf script" "$("$LBRTOOL" report -f branches perf-task.data)" \
	"$(perf_branches "$perf" perf-task.data)"
must "$perf" inject -s -i perf-task.data -o injected.data
check_two_waits "perf inject -s" injected perf-task
check_two_waits "perf record -a -z -o -" perf-piped
is "a group gives the cycles and instructions before each block" "$(paths perf-group.data '
	(under("long_wait"), under("short_wait"))[0] | .cycles > 0 and .instructions > 0' | xargs)" 'true true'
like "frame pointers and missing switch records are both marked" \
	"$("$LBRTOOL" report -f folded perf-chain.data 2>&1)" \
	'^two-waits;\[truncated\];\[unverified\];\[estimated\];.*nanosleep [0-9]+$'
