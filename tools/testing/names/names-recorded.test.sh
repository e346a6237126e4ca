#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A recording has its names on another machine: here the host, which has none of the guest's
# programs, roots or JIT maps, and another kernel.
# shellcheck source=tools/testing/names/common.sh
. "$(dirname "$0")/common.sh"

build_lbrtool
mkdir -p "$TAP_TMP"/files/{empty,upgraded} && cd "$TAP_TMP/files" || exit
build_root jail in_jail
build_root unmarked in_jail -Wl,--build-id=none
build_library upgraded/libwait.so old_wait -Wl,--build-id=none
build_library next.so new_wait -Wl,--build-id=none
build_library unloaded.so never_ran
compile made-code made-code.c -g
compile 32-bit in-library.c -g -m32 -DPROGRAM -DWAIT=the_wait
for name in jail/in-{chroot,namespace} unmarked/{in-both,of-owner} {before,after}-upgrade; do
	cp jail/app "$name"
done
for name in jit-{reused,of-user} jail/jit-contained moved unloaded; do
	cp made-code "$name"
done
chmod -R a+rX .
cd .. || exit
must "$LBRVM" --timeout 900 -- "$GUEST" </dev/null
rm -r files

# naps THREAD: its stacks in $folded that lead to a nap.
naps() {
	grep "^$1;.*;nap;" <<<"$folded"
}

# has THREAD REGEX: each of those stacks goes through these functions.
has() {
	all_like "$source: $1" "$(naps "$1")" ";$2;rest;nap;"
}

for source in lbr bpf; do
	run "$LBRTOOL" report --format folded --state S $source.data
	folded=$out
	unlike "$source: no file or map is missed" "messages: $err" 'not found|changed|JIT map'
	for thread in in-{chroot,namespace,both} of-owner; do
		has "$thread" 'main;entry;in_jail;inlined_wait'
	done
	has before-upgrade 'main;entry;old_wait;inlined_wait'
	has after-upgrade 'main;entry;new_wait;inlined_wait'
	has jit-of-user users_function
	has jit-contained contained_function
	has jit-reused '(first_function|second_function;rest_again|0x7000000.(;rest_again)?)'
	has moved 'main;moved_wait'
	has unloaded '0x[0-9a-f]+'
	all_like "$source: a 32-bit vDSO" "$(naps 32-bit)" ';main;entry;the_wait;.*;__kernel_vsyscall '
done

folded=$("$LBRTOOL" report --format folded --state S lbr.data 2>/dev/null)
for function in first_function second_function; do
	like "a reused address has the name $function in its time" "$(naps jit-reused)" ";$function;"
done
silent "the report is the one that the recording machine gives" \
	diff lbr-at-home.folded - <<<"$folded"
like "source lines are kept" "$("$LBRTOOL" report --format json lbr.data 2>/dev/null |
	jq -r '.paths[].frames[] | select(.function == "old_wait") | "\(.source_file):\(.line)"')" \
	"in-library.c:$(grep -n $'^\tinlined_wait();' "$PROGRAMS/in-library.c" | cut -d: -f1)\$"
run perf script -i lbr.data -F comm
like "perf still reads the file, and skips the names" "$status $(grep -c . <<<"$err") $(xargs <<<"$out")" \
	'^0 0 .*after-upgrade'
