#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# report on the off-CPU files that perf's users make without our kernel.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"
# shellcheck source=tools/testing/lib/waits.sh
. "$LBR_ROOT/tools/testing/lib/waits.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
build_programs two-waits
compile framed two-waits.c -g -fno-omit-frame-pointer
must "$LBRVM" --cpu none --timeout 900 -- "$GUEST" </dev/null
clock_skew=$(perf_clock_skew kernel.log)

# advice NAME: what report says beside its result.
advice() {
	echo "messages: $("$LBRTOOL" report --no-lines --format folded "$1.data" 2>&1 >/dev/null)"
}

for name in dwarf context-switches threads; do
	for function in long_wait short_wait; do
		mapfile -t got < <(paths $name.data "under(\"$function\") |
			map(select(.state == \"sleeping\"))[0] | .total_ns, \"\(.flags) \(names)\"")
		check_time "$name: the time in $function" "${got[0]}" $name.log $function
		like "$name: its stack is whole" "${got[1]}" \
			"^\[\] _start;.*;main;$function;nap;.*nanosleep$"
	done
	unlike "$name: no advice is given" "$(advice $name)" 'record with|add --'
done
is "the header of --threads stands for its directory" "$(paths threads.data/data .total_ns)" \
	"$(paths threads.data .total_ns)"
cp threads.data/data header.data
like "but not without the rest" "$(advice header)" 'name the whole directory'

like "copies that are too short ask for longer ones" "$(advice short-copies)" 'dwarf,65528'
is "and their stacks are marked" "$(paths short-copies.data \
	'[.paths[] | select(names | test("nanosleep")) | .flags[0]] | unique | @text')" '["truncated"]'
like "context-switches alone asks for the ends of blocks" "$(advice sampled)" 'add --switch-events'
unlike "a file of -a is not told to use -a" "$(advice all)" '( or|with) -a'
check_time "and has its times" "$(paths all.data \
	'under("long_wait") | map(select(.state == "sleeping").total_ns) | add')" all.log long_wait

# libc keeps no frame pointers, so nap() is missing, and its callers are not.
check_time "--off-cpu: the time in long_wait" \
	"$(paths off-cpu.data 'under("long_wait") | map(.total_ns) | add')" off-cpu.log long_wait
like "it is said to have only totals" "$(advice off-cpu)" 'only the total time'
