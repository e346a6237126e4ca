#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Source bpf gives what source lbr does: paths, kernel frames, wakers and times.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

# Only the hardware sees a tail call.
FUNCTIONS='def functions: map(select(.tail_call | not).function // "?") | join(" < ");'

# of RECORDING FUNCTION FILTER: applies the filter to the path with the most sleeps below FUNCTION.
of() {
	"$LBRTOOL" report -k -f json --no-lines --state S --grep "^$2\$" "$1.data" 2>/dev/null |
		jq -r "$FUNCTIONS .paths | max_by(.count) | $3"
}

# agree FUNCTION WHAT FILTER REGEX
agree() {
	like "$1: $2 from bpf" "$(of bpf-wakers "$1" "$3")" "$4"
	is "$1: lbr has the same" "$(of lbr-wakers "$1" "$3")" "$(of bpf-wakers "$1" "$3")"
}

# are_close FUNCTION KEY
are_close() {
	local wanted

	wanted=$(of lbr "$1" ".$2")
	between "$1: $2 is within 5%" "$(of bpf "$1" ".$2")" $((wanted - wanted / 20)) \
		$((wanted + wanted / 20))
	diag "$(of bpf "$1" ".$2") from bpf, and $wanted from lbr"
}

build_lbrtool
cd "$TAP_TMP" || exit 1
build_programs hand-over
relay "recording in the rig" "$LBRVM" --smp 1 -- "$GUEST" </dev/null

agree consume "the path" '.frames | functions' '^read < consume < consume_all < main < .* < _start$'
agree consume "the kernel's frames" '.kernel_frames | functions' '^__schedule < .*pipe_read < .*entry_SYS'
agree consume "the waker" '.wakers[0] | "\(.comm): \(.frames | functions)"' \
	'^producer: write < produce < producer < '
agree consume "the waker's kernel frames" '.wakers[0].kernel_frames | functions' \
	'^try_to_wake_up < .*pipe_write < '
agree usleep "the path" '.frames | functions' 'usleep < produce < producer < '
agree usleep "the kernel's frames" '.kernel_frames | functions' ' < do_nanosleep < '
agree usleep "the waker" '.wakers[0] | "\(.interrupt): \(.kernel_frames | functions)"' \
	'^true: try_to_wake_up < .*hrtimer_wakeup < '
# Without wakers, since under emulation the taking of their stacks is a wait of its own.
for function in consume usleep; do
	for key in count total_ns sleeping_ns runqueue_ns; do
		are_close $function $key
	done
done
is "blocks with wakers are summed in the kernel" \
	"$(of bpf-wakers consume '.flags | index("summed") != null')" true
