#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record and report on Debian's redis-server, nginx, python3 and sqlite3, against gdb.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

LONGEST_CALL=7

build_lbrtool
cd "$TAP_TMP" || exit 1
relay "the services in the rig" "$LBRVM" --smp 1 --timeout 900 -- "$GUEST" </dev/null

# gdb_frames NAME: "FILE OFFSET" for each of gdb's frames, innermost first.
gdb_frames() {
	local pc range offset file

	while read -r _ pc; do
		while read -r range _ offset _ _ file; do
			((pc < 16#${range%-*} || pc >= 16#${range#*-})) ||
				echo "$file $((pc - 16#${range%-*} + 16#$offset))"
		done <"$1.maps"
	done < <(grep "^$1 [0-9]*$" gdb.log)
}

# true_frames FRAME...: how many of them, from the innermost on, are those in $theirs. gdb
# gives the address after a call, and we give the address of the call itself.
true_frames() {
	local count=0 frame distance

	for frame; do
		[[ ${frame% *} == "${theirs[count]% *}" ]] || break
		distance=$((${theirs[count]##* } - ${frame##* }))
		((distance >= 0 && distance <= LONGEST_CALL)) || break
		count=$((count + 1))
	done
	echo $count
}

# check_service RECORDING NAME SYSTEM-CALL: the stack in which it sleeps the longest.
check_service() {
	local got theirs flags shown right tally

	mapfile -t theirs < <(gdb_frames "$2")
	mapfile -t got < <(paths "$1.data" "[.paths[] |
		select(.state == \"sleeping\" and any(.tids[]; . == $(<"$2.pid")))][0] |
		.frames[0].function, (.flags - [\"blocked-at-start\", \"blocked-at-end\"] | @text),
		(.frames[] | select(.tail_call | not) | \"\(.file) \(.offset)\")")
	flags=${got[1]} shown=$((${#got[@]} - 2)) right=$(true_frames "${got[@]:2}")
	tally="$right of its $shown frames are true, and gdb has ${#theirs[@]}"

	like "$1 $2 waits in $3" "${got[0]}" "^[_a-zA-Z]*$3$"
	if ((right >= 3 && right == shown && right == ${#theirs[@]})) && [[ $flags == '[]' ]]; then
		ok "$1 $2 has all of gdb's $right frames, and no flag"
	else
		not_ok "$1 $2 has all of gdb's frames, and no flag" "$tally; flags $flags" \
			ours: "${got[@]:2}" "gdb's:" "${theirs[@]}"
	fi
}

for recording in started attached; do
	check_service $recording redis epoll_wait
	check_service $recording nginx epoll_wait
	check_service $recording python clock_nanosleep
	check_service $recording sqlite read
done
