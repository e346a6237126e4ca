# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites that try lbrtool on another kernel or architecture, with basics.sh as the guest.

# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/report.sh"
. "$LBR_ROOT/tools/testing/lib/waits.sh"

# For jq: the flags of a thread, and its functions outside the C library.
OWN_STACK='(.flags + [.frames[] | (select(.kind == "signal") | "<signal>"),
	(select(.file // "" | test("libc\\.so|vdso") | not).function | values |
	 select(test("^_|^read$") | not))] |
	join(" "))'
REPORT_NAMES='def has(f): .state != "runqueue" and any(.frames[]; .function == f);'

# check_stack WHAT FILE STACK: FILE is the JSON of lbrtool show.
check_stack() {
	is "$1" "$(jq -r ".threads[0] | $OWN_STACK" "$2")" "$3"
}

# check_basics WHAT: judges what basics.sh has left in the current directory.
check_basics() {
	local name

	check_stack "$1: show gives the true stack" shown.json 'leaf middle plain main'
	like "$1: why follows a shell to its child" "$(<why.txt)" 'sleep'
	like "$1: top lists a wait" "$(<top.txt)" 'leaf'
	for name in long_wait short_wait; do
		is "$1: record gives the true stack under $name" "$(jq -r "$REPORT_NAMES"'
			[.paths[] | select(has("'$name'")) | .flags -= ["summed"] | '"$OWN_STACK"'] |
			unique[] | sub("^(clock_)?nanosleep "; "") | sub("^nanosleep "; "")' report.json)" \
			"nap $name main"
		check_time "$1: and its time, of 75% or 25%" "$(jq "$REPORT_NAMES"'
			[.paths[] | select(any(.frames[]; .function == "'$name'")).total_ns] | add' \
			report.json)" times.txt $name
	done
	like "$1: with kernel frames" "$(<report.txt)" 'do_nanosleep'
}
