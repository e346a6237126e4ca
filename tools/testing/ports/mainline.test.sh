#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short check of the newest Linux and its perf. "make ports" runs other suites on it.
# shellcheck source=tools/testing/ports/common.sh
. "$(dirname "$0")/common.sh"
. "$LBR_ROOT/tools/testing/kernel/selftests.sh"

selftests "no skip is expected" --cpu skylake --kernel mainline \
	libc_test report_test 'stack_test -v fast' bpf_test

build_lbrtool
cd "$TAP_TMP" || exit
cp "$HERE/basics.sh" .
build_programs stack-shapes two-waits
compile with-frames two-waits.c -fno-omit-frame-pointer
must "$LBRVM" --kernel mainline --smp 1 -- "$GUEST"

unlike "it is not 6.12" "$(<release.txt)" '^6\.12'
check_basics mainline
is "record took its stacks from the kernel" "$(jq -r '.paths[0].source' report.json)" lbr
total_under() {
	paths "$1" "[.paths[] | select(any(.frames[]; .function == \"$2\")).total_ns] | add"
}
check_time "source bpf" "$(total_under bpf.data long_wait)" bpf.txt long_wait

clock_skew=$(perf_clock_skew dmesg.txt)
check_shares "perf inject -s and perf report" "$(<injected.txt)" lbr.txt
# The C library keeps no frame pointer, so the chain lacks nap().
check_time "deferred call chains" "$(total_under deferred.data long_wait)" deferred.txt long_wait
run "$LBRTOOL" report stuck.data
like "a block whose chain never came is explained" "$status $err" '^0 .*no user frames.*defer'
