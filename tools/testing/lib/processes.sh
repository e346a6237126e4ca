# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Starts programs in the background, waits until they block, and ends them with the suite.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

started=()
at_exit stop_started

stop_started() {
	((${#started[@]})) || return 0
	{
		kill -KILL "${started[@]}"
		wait "${started[@]}"
	} 2>/dev/null
	started=()
}

# is_blocked PID: every thread has reached its wait. A thread has not if it is running, is in
# a page fault, or is still writing "ready" (system call 1, or 4 in a 32-bit program).
is_blocked() {
	[[ -d /proc/$1 ]] &&
		! grep -q -s -E '^(running|-1 0x[^0]|[14] 0x1 )' /proc/"$1"/task/*/syscall
}

# spawn COMMAND...: starts it, and sets $pid. Its output goes to the file $log.
spawn() {
	log=$(mktemp -p "$TAP_TMP")
	"$@" >"$log" 2>&1 <&0 &
	pid=$!
	started+=("$pid")
}

ready_or_gone() {
	grep -q -x ready "$log" || [[ ! -d /proc/$pid ]]
}

# start COMMAND...: spawns it, and waits until it has printed "ready".
start() {
	spawn "$@" </dev/null
	wait_until 200 ready_or_gone
	must grep -q -x ready "$log"
}

# start_blocked COMMAND...: starts it, and waits until it has blocked.
start_blocked() {
	start "$@"
	must wait_until 60 is_blocked "$pid"
}

# let_block PID COUNT: returns once its first thread has blocked COUNT times more, and fails
# if the process is gone. It calls no other function, so that another shell can be given it.
let_block() {
	local first now

	until ((now > first + $2)); do
		sleep 0.1
		now=$(sed -n 's/^voluntary_ctxt_switches:\t//p' "/proc/$1/status") || return
		: "${first:=$now}"
	done
}
