#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Source lbr completes the stacks that the kernel leaves short, and is as whole as source bpf.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"
# shellcheck source=tools/testing/stacks/workloads.sh
. "$LBR_ROOT/tools/testing/stacks/workloads.sh"

FLAWS='def flaws: .flags - ["blocked-at-start", "blocked-at-end", "summed"];'

# stack_under FILE FUNCTION: "[FLAWS] OUTER;...;INNER" for the most frequent sleep there.
stack_under() {
	paths "$1" "$FLAWS under(\"$2\") | max_by(.count) | .frames |= map(select(.tail_call | not)) |
		\"\(flaws) \(names)\""
}

# count_blocks SOURCE FILTER: sets $whole and $all, of PostgreSQL's paths that pass the filter.
count_blocks() {
	read -r whole all < <(paths "postgres-$1.data" "$FLAWS [.paths[] | select($2)] |
		\"\(map(select(flaws == []).count) | add // 0) \(map(.count) | add // 0)\"")
}

# as_whole_as_bpf WHAT FILTER LEAST: the runs differ, so the shares may by one in a hundred.
as_whole_as_bpf() {
	local by_bpf

	count_blocks bpf "$2"
	diag "PostgreSQL, source bpf: $whole of $all $1 are whole"
	by_bpf=$((whole * 1000 / all))
	count_blocks lbr "$2"
	diag "PostgreSQL, source lbr: $whole of $all $1 are whole"
	between "PostgreSQL: there are enough $1 to judge" "$all" "$3" 1000000
	between "PostgreSQL: its $1 are as whole as from source bpf" $((whole * 1000 / all)) \
		$((by_bpf - 10)) 1000
}

build_lbrtool
cd "$TAP_TMP" || exit 1
chmod 755 .
build_programs odd-waits
compile odd-waits-32 odd-waits.c -m32
compile odd-waits-bare odd-waits.c "${NO_UNWIND_TABLES[@]}"
must make_database
relay "recording in the rig" "$LBRVM" --smp 1 -- "$GUEST" </dev/null

for name in deep deep-32 deep-bare; do
	like "$name: a stack deeper than the kernel keeps is completed" "$(stack_under $name.data nap)" \
		'^\[\] _start;.*;main;deep;(descend;){200}nap;'
done
is "it keeps its kernel frames" \
	"$("$LBRTOOL" report -k --no-lines --state S -f folded deep.data |
		grep -c ';deep;.*;do_nanosleep;')" 1
for mode in off branches; do
	like "a process in mode $mode has whole stacks" "$(stack_under lbr_mode-$mode.data linger)" \
		'^\[\] _start;.*;main;moves;before;linger;nap;'
done

must "$("$LBR_ROOT/scripts/cache-path" perf-patched)" inject -s -i perf.data -o injected.data
for name in perf injected; do
	like "$name.data: a short stack says so, and its mark is no frame" \
		"$(stack_under $name.data descend)" '^\["truncated"\] (descend;){100,}nap;'
	like "$name.data: a whole one has no flag" "$(stack_under $name.data wait_for_vfork)" \
		'^\[\] _start;.*;main;wait_for_vfork;'
done

as_whole_as_bpf sleeps '.state != "runqueue"' 100
as_whole_as_bpf blocks true 200
is "PostgreSQL: no stack is unverified" \
	"$(paths postgres-lbr.data 'any(.paths[].flags[]; . == "unverified")')" false
like "PostgreSQL: a sleep after siglongjmp() is whole" "$(stack_under postgres-lbr.data pg_sleep)" \
	'^\[\] _start;.*;PostmasterMain;.*;pg_sleep;'
is "PostgreSQL: and has the frames that DWARF gives" "$(stack_under postgres-lbr.data pg_sleep)" \
	"$(stack_under postgres-bpf.data pg_sleep)"
