#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record and report on Debian's redis-server, nginx, python3 and sqlite3, against gdb.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
relay "the services in the rig" "$LBRVM" --smp 1 --timeout 900 -- "$GUEST" </dev/null

# agrees_with_gdb NAME FLAGS ADDRESS...: in every frame that the flags do not disown.
# gdb has return addresses, at most one instruction on from a call.
agrees_with_gdb() {
	local theirs ours=("${@:3}") i

	mapfile -t theirs < <(awk -v name="$1" '$1 == name { print $2 }' gdb.log)
	echo "ours: ${ours[*]}"
	printf '0x%x ' "${theirs[@]}"
	[[ $2 != *unverified* ]] || ours=("${ours[@]:0:3}")
	[[ $2 != '[]' ]] || ((${#ours[@]} == ${#theirs[@]})) || return 1
	((${#ours[@]} >= 3)) || return 1
	# A report has one address for a place in a library, whichever process it was seen in.
	for i in "${!ours[@]}"; do
		((((theirs[i] - ours[i]) & 0xfff) < 8)) || return 1
	done
}

for recording in started attached; do
	for service in redis:epoll_wait nginx:epoll_wait python:clock_nanosleep sqlite:read; do
		name=${service%:*}
		mapfile -t got < <(paths $recording.data "[.paths[] |
			select(.state == \"sleeping\" and any(.tids[]; . == $(<"$name.pid")))][0] |
			.frames[0].function, (.flags - [\"blocked-at-start\", \"blocked-at-end\"] | @text),
			(.frames[] | select(.tail_call | not).address)")
		like "$recording $name waits in ${service#*:}" "${got[0]}" "^[_a-zA-Z]*${service#*:}$"
		check "$recording $name has gdb's frames" agrees_with_gdb "$name" "${got[@]:1}"
		diag "$((${#got[@]} - 2)) frames, flags ${got[1]}"
	done
done
