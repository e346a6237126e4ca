#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# From perf record on sched_switch to a report of where the time was spent blocked.
# Only perf inject, and perf record where it says so, are patched.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

programs=$TAP_TMP/programs
must "$LBR_ROOT/scripts/build" perf-stock
must "$LBR_ROOT/scripts/build" perf-patched
mkdir -p "$programs/static" && cd "$programs" || exit 1
build_programs two-waits block-states deep-switches
# With no libraries to load, this one blocks only where its source says.
compile static/two-waits two-waits.c -g -static
stock=$("$LBR_ROOT/scripts/cache-path" perf-stock)
patched=$("$LBR_ROOT/scripts/cache-path" perf-patched)

mkdir "$TAP_TMP/data" && cd "$TAP_TMP/data" || exit 1
for kernel in patched stock; do
	must "$LBRVM" --kernel $kernel -- "$GUEST" $kernel "$programs" </dev/null
done
export HOME=$TAP_TMP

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

# report FILE: print "PERCENT OUTER;...;INNER" for each stack of two-waits. perf's
# own percentages of stacks would be of all tasks, whatever the filter.
report() {
	"$stock" report -q -i "$1" --no-children --comms two-waits --sort comm,dso \
		-g folded,0,caller,function,period 2>/dev/null |
		awk '/^[0-9]+ / { ns[$2] += $1; total += $1 }
		     END { for (stack in ns) print 100 * ns[stack] / total, stack }'
}

# blocked_ms FUNCTION: the time in out.data that has FUNCTION on the stack.
blocked_ms() {
	"$stock" script -i out.data -F period,ip,sym 2>/dev/null |
		awk -v RS= -v name="$1" '$0 ~ " " name "(\n|$)" { ns += $1 } END { print int(ns / 1e6) }'
}

# least_ms FUNCTION NAME: nine tenths of what the program is sure that it slept. The rest
# is for a stall within the scheduler, which neither side accounts for.
least_ms() {
	awk -v name="$1" '$1 == name { print int($3 * 0.9 / 1e6) }' "$2.log"
}

# long_share NAME: the least and the most percent that long_wait may have, by the program's
# own clocks and 3 points more. That is 72 to 78 or so, unless the host stalled it.
long_share() {
	awk '{ most[$1] = $2; least[$1] = $3 }
	     END { printf "%.0f %.0f\n",
			100 * least["long_wait"] / (least["long_wait"] + most["short_wait"]) - 3,
			100 * most["long_wait"] / (most["long_wait"] + least["short_wait"]) + 3 }' "$1.log"
}

# shares WHAT NAME [FILE]: the two waits divide the time, and the spin has none.
shares() {
	local least most verdict

	read -r least most < <(long_share "$2")
	verdict=$(report "${3:-out.data}" | awk -v least="$least" -v most="$most" '
		function fits(share) { return share > 0 && share >= least && share <= most }
		/;long_wait;/ { long += $1 }
		/;short_wait;/ { short += $1 }
		/;spin(;|$)/ { spins++ }
		END {
			printf "%s: ", fits(long) && fits(100 - short) && !spins ? "right" : "wrong"
			printf "long_wait %.1f%% (%d to %d by its own clocks), ", long, least, most
			printf "short_wait %.1f%%, %d stacks in spin\n", short, spins
		}')
	like "$1" "$verdict" '^right'
	diag "$verdict"
}

# exact_shares WHAT NAME: the same, and perf inject has no doubts.
exact_shares() {
	inject "$2"
	[[ -z $err ]] || not_ok "$1: no warning" "$err"
	shares "$1" "$2"
}

# The leaf is the target of the last call, which may be a stub; libc may be stripped.
for name in task all-0; do
	chains=$(user_chains $name.data)
	for wait in long_wait short_wait; do
		like "unpatched perf script shows the true chain of $wait ($name)" "$chains" \
			"^[^ ]*nanosleep[^ ]* [^ ]*nanosleep[^ ]* nap $wait main [^ ]+ __libc_start_main[^ ]* _start$"
	done
done
like "the stock kernel refuses the same command" "$(<refused.log)" '^status [1-9]'
like "the stock kernel refuses it for the event's sake" "$(<refused.log)" 'sched:sched_switch'
like "sched_switch has a format" "$(<format-stock.log)" prev_state
is "the format of sched_switch is as on the stock kernel" \
	"$(<format-patched.log)" "$(<format-stock.log)"

for on in 0 1; do
	exact_shares "75% and 25% per task, schedstats=$on" task-$on
	exact_shares "75% and 25% with -a, schedstats=$on" all-$on
	exact_shares "75% and 25% per task with sched_stat events, schedstats=$on" stats-task-$on
	exact_shares "75% and 25% with -a and sched_stat events, schedstats=$on" stats-all-$on
done
inject all-0
read -r least most < <(long_share all-0)
between "perf report's own table gives the share, with -a" \
	"$("$stock" report -q -i out.data --comms two-waits --percentage relative \
		--sort comm,symbol -g none 2>/dev/null | awk '/ long_wait/ { print int($1) }')" \
	"$least" "$most"
exact_shares "75% and 25% from differing sample types, compressed" mixed
exact_shares "75% and 25% from a :S group" group
shares "75% and 25% through a pipe, per task" piped-task piped-task.data
shares "75% and 25% through a pipe, with -a" piped-all piped-all.data

inject task
like "unpatched perf record, per task, sched_switch alone: a warning" "$err" "upper bound"
between "... and the time is indeed no less than the truth" "$(blocked_ms short_wait)" \
	"$(least_ms short_wait task)" 100000

inject branches
like "-j any,u: the branches reach the weighed sample" \
	"$("$stock" script -i out.data -F period,brstacksym |
		awk -v ms="$(least_ms long_wait branches)" '$1 >= ms * 1e6')" 'nap\+0x[0-9a-f]+/'

stretches=$("$stock" script -i group.data -F event,period,ip,sym |
	awk -v RS= '/instructions:u/ { total += $1; stacks += / main(\n|$)/ }
		    END { print (total > 1e6), (stacks >= 2) }')
is "a :S group has instruction counts beside the stacks" "$stretches" "1 1"

for state in sleeping:100 uninterruptible:200 preempted:50; do
	inject states --sched-states="${state%:*}"
	between "${state%:*} time is under ${state%:*}()" "$(blocked_ms "${state%:*}")" \
		$((${state#*:} * 9 / 10)) 100000
done
inject states --sched-states=sleeping
is "no preempted time counts as sleeping" "$(blocked_ms preempted)" 0
inject states --sched-states=uninterruptible
between "no sleep counts as uninterruptible" "$(blocked_ms sleeping)" 0 89

for name in stuck-task stuck-all; do
	inject $name
	between "a thread that never wakes counts up to the end ($name)" \
		"$(blocked_ms never_wakes)" 1000 "$(awk '{ print $2 }' $name.log)"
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
