#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What lbrtool show says about a hang, and the errors and output of the live commands.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

build_lbrtool
hangs=$TAP_TMP/hangs
compile "$hangs" hangs.c -g
compile "$hangs-32" hangs.c -m32

has_deadlock() {
	run "$LBRTOOL" show --observe 0 "$1"
	[[ $out == Deadlock* ]]
}

# check_deadlock WHAT PID
check_deadlock() {
	local left right

	must wait_until 60 is_blocked "$2"
	left=$(query '.threads[].tid' --name left "$2")
	right=$(query '.threads[].tid' --name 'r*t' "$2")
	wait_until 20 has_deadlock "$2"
	like "$1: the cycle is named" "$out" \
		"^Deadlock: thread $left \(left\) waits for $right, which waits for $left$"
	like "$1: so is the owner" "$out" "futex on mutex 0x[0-9a-f]+, held by thread $right"
	is "$1: a thread that joins one is not in the cycle" \
		"$(query '.threads[0].wait | "\(.owner) \(.deadlock)"' "$2")" "$left null"
}

start_blocked "$hangs" deadlock
check_deadlock "two mutexes" "$pid"
start_blocked "$hangs" deadlock robust
check_deadlock "robust mutexes" "$pid"
start_blocked "$hangs-32" deadlock
check_deadlock "32-bit" "$pid"
if unshare --pid --fork true 2>/dev/null; then
	start unshare --pid --fork --kill-child "$hangs" deadlock
	check_deadlock "another pid namespace" "$(pgrep -P "$pid")"
else
	skip "a deadlock in another pid namespace" "may not make one"
fi

: >"$TAP_TMP/lock"
start_blocked "$hangs" flock "$TAP_TMP/lock"
holder=$pid
start_blocked "$hangs" flock "$TAP_TMP/lock"
is "a file lock's holder" "$(query '.threads[0].wait.object' "$pid")" \
	"a lock on fd 5 ($TAP_TMP/lock), held by process $holder (hangs)"

mkfifo "$TAP_TMP/fifo"
start_blocked "$hangs" open "$TAP_TMP/fifo"
is "a path argument" "$(query '.threads[0].wait | "\(.syscall) \(.object)"' "$pid")" \
	"openat $TAP_TMP/fifo"

# uncounted_ns [up]: the scheduler's clock, which show reads, leaves out interrupts and stolen
# time. /proc/stat has these three totals in hundredths of a second, and "up" rounds each up.
uncounted_ns() {
	awk -v up=$# '$1 == "cpu" { printf "%.0f\n", ($7 + $8 + $9 + 3 * up) * 1e7 }' /proc/stat
}

before=$(date +%s%N)
start_blocked "$hangs" epoll
run "$LBRTOOL" show "$pid"
like "the socket behind an epoll, and the timeout" "$out" \
	'epoll_wait on fd 6 \(epoll of fd 5 \(tcp listening on 127.0.0.1:[0-9]+\)\), timeout 1h 00m'
unlike "a thread that sleeps on is not polling" "$out" polling
if [[ -e /proc/self/sched ]]; then
	uncounted=$(uncounted_ns) seen_blocked=$(date +%s%N)
	sleep 0.5
	asked=$(date +%s%N)
	blocked=$(query '.threads[0].blocked_ns' "$pid")
	between "the time blocked lies within what was measured" "$blocked" \
		$((asked - seen_blocked - ($(uncounted_ns up) - uncounted))) $(($(date +%s%N) - before))
	is "--min-wait keeps a longer wait" "$(query '.threads | length' --min-wait 0.2 "$pid")" 1
	is "and drops a shorter one" "$(query '.threads | length' --min-wait 1h "$pid")" 0
else
	skip "the time blocked" "the kernel has no /proc/PID/sched"
fi

says() {
	"$LBRTOOL" show --observe 1s "$1" | grep -q -E "$2"
}
start "$hangs" poll
check "a thread that keeps waking is polling" wait_until 30 says "$pid" 'polling, about [0-9]+ wakeups'
start "$hangs" spin
is "a running thread is running, with no guess at its stack" \
	"$(query '.threads[0] | "\(.state) \(.frames)"' --source unwind "$pid")" 'R []'
is "--state selects" "$(query '.threads[].tid' --state D,S "$pid" "$holder")" "$holder"
stop_started

start_blocked "$hangs" threads 40
run "$LBRTOOL" show --observe 0 "$pid"
is "equal stacks are grouped" "$(grep -c "^10 threads of process $pid: sleeping" <<<"$out")" 4
like "with the pipe that they read" "$out" 'waits in read on fd 3 \(pipe:\[[0-9]+\]\)$'
is "JSON has every thread" "$(query '.threads | length' "$pid")" 41
tid=$(query '.threads[7].tid' "$pid")
is "a thread's id selects that thread" "$(query '.threads[] | "\(.pid) \(.tid)"' "$tid")" "$pid $tid"
is "JSON has the fixed keys" "$(query '[.version, (.threads[0] |
	has("pid", "tid", "comm", "state", "source", "flags", "kernel_frames"),
	(.frames[0] | has("function", "file", "offset", "address")))] | unique | tojson' "$pid")" \
	'[true,1]'
is "--watch repeats" "$("$LBRTOOL" show --watch=10ms --json "$tid" | head -n 3 | jq .version)" \
	$'1\n1\n1'
is "a closed pipe is quiet, even with SIGPIPE ignored" \
	"$( (trap '' PIPE; "$LBRTOOL" show --watch=10ms --json "$pid" | head -c 1) 2>&1)" '{'
"$LBRTOOL" show "$pid" >/dev/full 2>"$TAP_TMP/full"
like "a full disk is not" "$? $(<"$TAP_TMP/full")" '^1 .*cannot write the output'
on_terminal() {
	TERM=xterm script -q -c "$LBRTOOL show --observe 0 $tid" /dev/null </dev/null
}
like "colour on a terminal" "$(NO_COLOR='' on_terminal)" $'\e\\['
unlike "but not with NO_COLOR" "$(NO_COLOR=1 on_terminal)" $'\e'
unlike "nor in a pipe" "$out" $'\e'

start "$hangs" first-exits
must wait_until 60 grep -q 'State:.Z' "/proc/$pid/status"
must wait_until 60 is_blocked "$pid"
is "a process whose first thread has exited" \
	"$(query '[.threads[] | .state, .frames[1].function] | join(" ")' "$pid")" 'Z  S nest'

hostile=$'</script>\e[2J\n\xff'
hostile_path=$TAP_TMP/$'a;b\n\e[31m\xfe/x\ny'
must install -D "$hangs" "$hostile_path"
start_blocked "$hostile_path" named "$hostile"
run "$LBRTOOL" show "$pid"
like "a hostile name stays text" "$out" '\(</script>\\x1b\[2J\\x0a\\xff\)'
like "so does a hostile path, which is still opened" "$out" '#1 +nest +x\\x0ay\+0x'
run "$LBRTOOL" show --json "$pid"
is "JSON gives the name back" "$(jq -r '.threads[0].comm' <<<"$out")" $'</script>\e[2J\n\\xff'
LC_ALL=C unlike "and is ASCII with no tag" "$out" '[^ -;=?-~]'

if ((EUID == 0)); then
	chmod 755 "$TAP_TMP"
	cp "$LBRTOOL" "$TAP_TMP/lbrtool"
	nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	run "${nobody[@]}" "$TAP_TMP/lbrtool" show "$pid"
	like "another user's process: what is missing, and the fix" "$status $err" \
		'^1 .*need ptrace access: use sudo'
	like "its state is still shown" "$out" ': sleeping'
	run "${nobody[@]}" "$TAP_TMP/lbrtool" status
	like "status names the missing privilege" "$out" '^privilege +missing .*CAP_SYS_ADMIN'
	if [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] ]]; then
		start_blocked "${nobody[@]}" "$hangs" named mine
		run "${nobody[@]}" "$TAP_TMP/lbrtool" show "$pid"
		like "a user's own process has its user stack" "$status $(paste -s <<<"$out")" \
			'^0 .*#1 +nest'
		like "and wchan for the kernel's" "$out" "^  kernel +$(<"/proc/$pid/wchan")$"
		like "with a hint" "$err" 'kernel stacks need root'
	else
		skip "a user's own process" "Yama forbids it"
	fi
else
	skip "lack of privilege" "needs root, to become another user"
fi

if [[ ! -e /proc/self/lbr_stack ]]; then
	is "status says that the kernel lacks the feature" \
		"$("$LBRTOOL" status --json | jq -r '.source, (.checks[0] | .ok, (.fix | test("LBR")))')" \
		$'unwind\nfalse\ntrue'
	for command in "arm $pid" "disarm $pid" "run true" "show --source lbr $pid"; do
		# shellcheck disable=SC2086 # several words
		run "$LBRTOOL" $command
		like "so does ${command%% *}" "$status $err" '^1 .*CONFIG_LBR_STACK'
	done
else
	skip "the messages on a kernel without the feature" "this machine's kernel has it"
fi

run "$LBRTOOL" show 2147483647
is "no such process" "$status|$out|$err" '1||lbrtool: no such process: 2147483647'
for command in '' nonsense show 'show ,' 'show 0' 'show --all 1' 'show --source x 1' \
	'show --min-wait soon 1' 'show --state Q 1' 'show --name' 'show --nonsense' arm \
	'arm --mode off 1' 'arm --all 1' 'arm --ring-size 9 1' disarm run 'status x'; do
	# shellcheck disable=SC2086 # several words
	run "$LBRTOOL" $command
	is "bad usage: lbrtool $command" "$status|$out|$(grep -c -m1 -e --help <<<"$err")" '2||1'
done
