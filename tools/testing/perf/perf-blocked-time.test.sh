#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records sched_switch with perf, and checks where the report puts the blocked time. The
# patched perf is used only for perf inject, and where the guest half says so.

# shellcheck source=tools/testing/perf/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=tools/testing/lib/waits.sh
. "$LBR_ROOT/tools/testing/lib/waits.sh"

programs=$TAP_TMP/programs
mkdir -p "$programs/static" && cd "$programs" || exit 1
build_programs two-waits block-states deep-switches
# With no libraries to load, this one blocks only where its source says.
compile static/two-waits two-waits.c -g -static

mkdir "$TAP_TMP/data" && cd "$TAP_TMP/data" || exit 1
for kernel in patched stock; do
	must "$LBRVM" --kernel "${kernel/stock/$STOCK_KERNEL}" -- "$GUEST" $kernel "$programs" </dev/null
done
export HOME=$TAP_TMP
clock_skew=$(perf_clock_skew kernel-patched.log)
diag "perf's clock is off by $clock_skew millionths"

# user_chains FILE: print each sample of two-waits as its user functions, innermost first.
user_chains() {
	"$stock" script -i "$1" --comms two-waits -F ip,sym 2>/dev/null |
		awk -v RS= -F '\n' '{
			chain = ""
			for (i = 1; i <= NF; i++)
				if (split($i, word, " ") && word[1] !~ /^ffff/)
					chain = chain (chain ? " " : "") word[2]
			print chain
		}'
}

# inject NAME [OPTION...]: make out.data, and set $err.
inject() {
	rm -f out.data
	run "$patched" inject -s -i "$1.data" -o out.data "${@:2}"
}

# stack_times FILE: print "NANOSECONDS OUTER;...;INNER" for each stack of two-waits.
stack_times() {
	"$stock" report -q -i "$1" --no-children --comms two-waits --sort comm,dso \
		-g folded,0,caller,function,period 2>/dev/null | grep -E '^[0-9]+ '
}

# blocked_ns FUNCTION [OPTION...]: the time in out.data that has FUNCTION on the stack.
blocked_ns() {
	"$stock" script -i out.data -F period,ip,sym "${@:2}" 2>/dev/null |
		awk -v RS= -v name="$1" '$0 ~ " " name "(\n|$)" { ns += $1 }
			END { if (NR) printf "%.0f\n", ns }'
}

# check_waits WHAT NAME FILE: each wait has the time that it took, and the spin has none.
check_waits() {
	local times wait

	times=$(stack_times "$3")
	for wait in long_wait short_wait; do
		check_time "$1: $wait has its time" \
			"$(awk "/;$wait;/"' { ns += $1 } END { printf "%.0f", ns }' <<<"$times")" \
			"$2.log" $wait
	done
	unlike "$1: the spin has none" "$times" ';spin(;|$)'
}

# check_injected WHAT NAME: the same after perf inject, which must give no warning.
check_injected() {
	inject "$2"
	is "$1: no warning" "$status:$err" 0:
	check_waits "$1" "$2" out.data
}

# The innermost frame is the target of the last call, which may be a PLT stub. The names in
# libc depend on whether it is stripped.
for name in task all-0; do
	chains=$(user_chains $name.data)
	for wait in long_wait short_wait; do
		like "unpatched perf script shows the true chain of $wait ($name)" "$chains" \
			"^([^ ]*nanosleep[^ ]* ){$((stock_leaves + 1))}nap $wait main [^ ]+ __libc_start_main[^ ]* _start$"
	done
done
like "the stock kernel refuses the same command" "$(<refused.log)" '^status [1-9]'
like "the stock kernel refuses it for the event's sake" "$(<refused.log)" 'sched:sched_switch'
like "sched_switch has a format" "$(<format-stock.log)" prev_state
# Its ID only counts the tracepoints before it, and the patched kernel has KVM's too.
is "the format of sched_switch is as on the stock kernel" \
	"$(grep -v ^ID: format-patched.log)" "$(grep -v ^ID: format-stock.log)"

for on in 0 1; do
	check_injected "per task, schedstats=$on" task-$on
	check_injected "with -a, schedstats=$on" all-$on
	check_injected "per task with sched_stat events, schedstats=$on" stats-task-$on
	check_injected "with -a and sched_stat events, schedstats=$on" stats-all-$on
done
inject all-0
check_shares "perf report's own table gives the shares, with -a" \
	"$("$stock" report -q -i out.data --comms two-waits --percentage relative \
		--sort comm,symbol -g none 2>/dev/null)" all-0.log
check_injected "differing sample types, compressed" mixed
check_injected "a :S group" group
check_waits "through a pipe, per task" piped-task piped-task.data
check_waits "through a pipe, with -a" piped-all piped-all.data

inject task
like "unpatched perf record, per task, sched_switch alone: a warning" "$err" "upper bound"
read_bounds task.log short_wait
between "... and the time lies between the truth and the rest of the recording" \
	"$(blocked_ns short_wait)" "$least" \
	"$("$stock" script -i task.data --ns --show-task-events -F time,ip,sym | awk '
		$1 ~ /^[0-9.]+:$/ { now = $1 + 0 } $2 == "short_wait" && !first { first = now }
		END { printf "%.0f", (now - first) * 1e9 + 1 }')"

inject branches
check_time "-j any,u: the sample with the branches into nap() has the time" \
	"$("$stock" script -i out.data -F period,brstacksym |
		awk '/long_wait\+0x[0-9a-f]+\/nap\+/ && !/short_wait/ { ns += $1 }
		     END { printf "%.0f", ns }')" branches.log long_wait

stretches=$("$stock" script -i group.data -F event,period,ip,sym |
	awk -v RS= '/instructions:u/ { total += $1; stacks += / main(\n|$)/ }
		    END { print (total > 1e6), (stacks >= 2) }')
is "a :S group has instruction counts beside the stacks" "$stretches" "1 1"

# block-states has a function for each state. Under the other two, a state may have only
# the time that the program cannot account for, such as a wait for a page.
pid=$(sed -n 's/^pid //p' states.log)
for state in sleeping uninterruptible preempted; do
	inject states --sched-states=$state
	for function in sleeping uninterruptible preempted; do
		got=$(blocked_ns $function --tid "$pid")
		if [[ $function == "$state" ]]; then
			check_time "$state time is under $function()" "$got" states.log $function
		else
			read_bounds states.log $function
			between "$function() does not count as $state" "$got" 0 $((most - least))
		fi
	done
done

for name in stuck-task stuck-all; do
	inject $name
	check_time "a thread that never wakes counts up to the end ($name)" \
		"$(blocked_ns never_wakes)" $name.log never_wakes
done

inject lost
like "lost records are told of" "$err" "records were lost"
check "... and the output still opens" "$stock" report -q -i out.data

# same_report WHAT NAME [OPTION...]
same_report() {
	local options=(-q -n --show-total-period "${@:3}") before

	inject "$2"
	must "$stock" inject -s -i "$2.data" -o before.data
	before=$("$stock" report -i before.data "${options[@]}" 2>/dev/null)
	like "unpatched perf inject handles $1" "$before" main\|two-waits
	is "... and the report is the same as before" \
		"$("$stock" report -i out.data "${options[@]}" 2>/dev/null)" "$before"
}

same_report "a recording from the stock kernel" upstream
same_report "a program that exits, with branch stacks" stats-all-1 --comms two-waits \
	--percentage relative --sort comm,symbol -g none

like "perf's own shell test passes" "$(<perf-test.log)" '^status 0$'
