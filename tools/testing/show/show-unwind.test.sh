#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Source unwind, on this machine's own kernel.
# shellcheck source=tools/testing/lib/services.sh
. "$(dirname "$0")/../lib/services.sh"

build_lbrtool

# shape BUILD SHAPE STACK
shape() {
	start_blocked "$TAP_TMP/$1" "$2"
	is "$1 build, $2: $3" "$(own_stack "$pid" --source unwind)" "$3"
	stop_started
}

compile "$TAP_TMP/default" stack-shapes.c
compile "$TAP_TMP/frame-pointer" stack-shapes.c -fno-omit-frame-pointer
compile "$TAP_TMP/O0" stack-shapes.c -O0 -fno-omit-frame-pointer
compile "$TAP_TMP/32-bit" stack-shapes.c -m32
compile "$TAP_TMP/no-tables" stack-shapes.c "${NO_UNWIND_TABLES[@]}"
compile "$TAP_TMP/debug-frame" stack-shapes.c -g -fno-asynchronous-unwind-tables

for build in default frame-pointer O0 32-bit; do
	shape $build plain '[] leaf middle plain main _start'
	shape $build switch '[] with_switch cases main _start'
	shape $build vfork '[] in_vfork main _start'
	shape $build signal '[] leaf middle handler <signal> interrupted main _start'
	shape $build sigaltstack \
		'[] leaf middle handler <signal> interrupted on_signal_stack main _start'
done
shape default context '[] leaf middle coroutine'
shape debug-frame plain '[] leaf middle plain main _start'
shape no-tables plain '[truncated] leaf'
for build in default frame-pointer O0; do
	shape $build array '[truncated] with_array'
done

compile "$TAP_TMP/static" stack-shapes.c -static
must mkfifo "$TAP_TMP/fifo"
for build in default frame-pointer 32-bit static; do
	start_blocked env -C "$TAP_TMP" "$TAP_TMP/$build" spawn
	like "$build build, a parent in posix_spawn" "$(own_stack "$pid" --source unwind)" \
		'^\[\] (.* )?in_spawn main (.* )?_start$'
	: >"$TAP_TMP/fifo"
	wait "$pid"
done

start_blocked "$TAP_TMP/default" vfork
is "a task in D state is named with its call" \
	"$(query '.threads[0] | "\(.state) \(.wait.syscall) \(.frames[0].function)"' "$pid")" \
	'D vfork vfork'

start strace -D -o /dev/null "$TAP_TMP/default" plain
must wait_until 60 waits_in "$pid" read
must grep -q 'TracerPid:.[1-9]' "/proc/$pid/status"
is "a task under strace" "$(own_stack "$pid")" '[] leaf middle plain main _start'

compile "$TAP_TMP/hangs" hangs.c
start_blocked "$TAP_TMP/hangs" epoll
switches=$(grep ctxt "/proc/$pid/status")
strace -f -o "$TAP_TMP/calls" "$LBRTOOL" show "$pid" >"$TAP_TMP/shown" 2>&1
like "an idle server is shown" "$(<"$TAP_TMP/shown")" '#1 +wait_for_client'
unlike "with no ptrace, signal or process_vm_readv" "$(<"$TAP_TMP/calls")" \
	'^[0-9]+ +(ptrace|t?g?kill|process_vm_readv)\('
is "it is not woken, so epoll_wait gets no EINTR" "$(grep ctxt "/proc/$pid/status")" "$switches"
eu-stack -p "$pid" >/dev/null 2>&1
check "eu-stack does end that epoll_wait" wait_until 30 test ! -e "/proc/$pid/fd/0"

eu_stack_addresses() {
	eu-stack -q -n 0 -p "$1" 2>/dev/null |
		awk '/^TID/ { tid = $2 + 0 } /^#/ { sub(/0x0*/, "0x", $2); print tid, substr($1, 2), $2 }'
}

# caught_waiting FILE COMMAND...: saves the "TID INDEX ADDRESS" lines that COMMAND prints. It
# fails unless each thread was in its wait at the time, because redis wakes once a second.
caught_waiting() {
	"${@:2}" | sort >"$1"
	[[ $(awk '$2 == 0' "$1") == "$(awk '{ split(FILENAME, path, "/"); print path[5], 0, $NF }' \
		"/proc/$pid/task/"*/syscall | sort)" ]]
}

agreeing=0 total=0
for program in redis nginx python3 bash sleep; do
	"start_$program"
	must wait_until 120 caught_waiting "$TAP_TMP/ours" lbrtool_addresses "$pid" --source unwind
	must wait_until 120 caught_waiting "$TAP_TMP/theirs" eu_stack_addresses "$pid"
	stop_started
	same=$(comm -12 "$TAP_TMP/ours" "$TAP_TMP/theirs" | wc -l)
	all=$(cut -d' ' -f1,2 "$TAP_TMP/ours" "$TAP_TMP/theirs" | sort -u | wc -l)
	check "$program: frames are found" test "$same" -ge 5
	diag "$program: $same of $all frames agree with eu-stack"
	agreeing=$((agreeing + same)) total=$((total + all))
done
check "at least 99% of the frames have eu-stack's addresses" \
	test $((100 * agreeing)) -ge $((99 * total))
