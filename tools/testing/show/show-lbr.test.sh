#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The live commands on the patched kernel. Most checks are in the guest half, and
# LBR_TEST_PARTS selects among its check_* functions.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

export LBR_TEST_SERVICES="nginx sqlite3"
[[ ${LBR_TEST_LONG-} != 1 ]] || LBR_TEST_SERVICES+=" redis python3"

build() {
	local tail_calls=(-foptimize-sibling-calls)

	compile default stack-shapes.c
	compile no-tables stack-shapes.c "${NO_UNWIND_TABLES[@]}"
	compile 32-bit stack-shapes.c -m32
	compile 32-bit-no-tables stack-shapes.c -m32 "${NO_UNWIND_TABLES[@]}"
	compile retpoline stack-shapes.c -mindirect-branch=thunk -mfunction-return=thunk \
		-fcf-protection=none "${NO_UNWIND_TABLES[@]}"
	compile hangs hangs.c
	compile hold-mmap-lock hold-mmap-lock.c
	compile jumps-cfi jumps/jumps.c "${tail_calls[@]}" -fexceptions \
		"$PROGRAMS/jumps/exceptions.cc" -lstdc++
	compile jumps-no-tables jumps/jumps.c "${tail_calls[@]}" "${NO_UNWIND_TABLES[@]}"
	compile jumps-stripped jumps/jumps.c "${tail_calls[@]}" -s "${NO_UNWIND_TABLES[@]}"
}

# Without debug files, gdb makes up no frames for inlined and tail calls.
gdb_addresses() {
	gdb -batch -nx -iex 'set debug-file-directory /nowhere' -iex 'set auto-load off' \
		-ex 'set backtrace past-main' -ex 'thread apply all bt' "$@" 2>/dev/null |
		awk '/^Thread/ && match($0, /LWP [0-9]+/) { tid = substr($0, RSTART + 4, RLENGTH - 4) }
		     /^#/ && tid { sub(/0x0*/, "0x", $2); print tid, substr($1, 2), $2 }'
}

compare_with_gdb() {
	local program

	for program in $LBR_TEST_SERVICES; do
		must test -s "$program.frames"
		is "$program: $(wc -l <"$program.frames") frames from the LBR agree with gdb" \
			"$(<"$program.frames")" \
			"$(gdb_addresses "$(<"$program.path")" "$program.core" | sort)"
	done
}

build_lbrtool
cd "$TAP_TMP" || exit
build

# boot PARTS LBRVM-ARG...
boot() {
	local part parts=()

	for part in $1; do
		[[ " ${LBR_TEST_PARTS:-$part} " == *" $part "* ]] && parts+=("$part")
	done
	((${#parts[@]} == 0)) ||
		relay "$1" "$LBRVM" --timeout 900 "${@:2}" -- "$GUEST" "${parts[@]}"
}

boot 'shapes arming jumps debian' --smp 1
[[ ${LBR_TEST_PARTS:-debian} != *debian* ]] || compare_with_gdb
boot zero_length --smp 1 --cpu haswell
boot stuck --smp 2
