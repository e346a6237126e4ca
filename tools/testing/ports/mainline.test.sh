#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short check of the newest Linux. LBR_TEST_MAINLINE=1 boots the kernel that has all options,
# and adds BPF and its perf.
# shellcheck source=tools/testing/ports/common.sh
. "$(dirname "$0")/common.sh"
. "$LBR_ROOT/tools/testing/kernel/selftests.sh"

kernel=mainline-small
[[ ${LBR_TEST_MAINLINE-} != 1 ]] || kernel=mainline
selftests "no skip is expected" --cpu skylake --kernel $kernel libc_test report_test \
	"$(captures 200) property_test -r calls.fast.calm"

build_lbrtool
cd "$TAP_TMP" || exit
cp "$HERE/basics.sh" .
build_programs stack-shapes two-waits
compile with-frames two-waits.c -fno-omit-frame-pointer
must "$LBRVM" --kernel $kernel --smp 1 -- "$GUEST" $kernel

unlike "it is not 6.12" "$(<release.txt)" '^6\.12'
check_basics mainline
like "record took its stacks from the kernel" "$(<recorded.txt)" 'recorded .* from source lbr'
if [[ $kernel != mainline ]]; then
	skip "BPF and perf on the newest Linux" "only in make ports"
	exit
fi

total_under() {
	paths "$1" "[.paths[] | select(any(.frames[]; .function == \"$2\")).total_ns] | add"
}
check_time "source bpf" "$(total_under bpf.data long_wait)" bpf.txt long_wait

# shellcheck disable=SC2034 # waits.sh reads it
clock_skew=$(perf_clock_skew dmesg.txt)
check_shares "perf inject -s and perf report" "$(<injected.txt)" lbr.txt
# The C library keeps no frame pointer, so the chain lacks nap().
check_time "deferred call chains" "$(total_under deferred.data long_wait)" deferred.txt long_wait
run "$LBRTOOL" report stuck.data
like "a block whose chain never came is explained" "$status $err" '^0 .*no user frames.*defer'
