#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A few tests of make upstream-tests, and the rules by which it judges them all.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
. "$LBR_ROOT/tools/testing/upstream/judge.sh"

mkdir "$TAP_TMP/made-up" && cd "$TAP_TMP/made-up" || exit 1
echo needed >must-pass.txt
printf 'excused\tthe reason\nracy\tnot run: why\n' >cannot-pass.txt

# judged VERDICT NAME STOCK-RESULT PATCHED-RESULT
judged() {
	printf '%s\t%s\n' "$2" "$3" >stock
	printf '%s\t%s\n' "$2" "$4" >patched
	# With another TAP_TMP, the made-up failure does not count as this suite's.
	is "a test that is $2, and gives '$3' and '$4': $1" \
		"$(TAP_TMP=. judge . stock patched "$2" | head -n 1)" "$1"
}

judged "ok - needed" needed passed,skipped passed,skipped
judged "not ok - needed" needed failed failed
judged "not ok - needed" needed passed,failed passed,failed
judged "not ok - needed" needed skipped skipped
judged "not ok - needed" needed timed-out timed-out
judged "not ok - needed" needed "" ""
judged "not ok - needed" needed passed,passed passed,skipped
judged "ok - excused # SKIP the reason" excused failed failed
judged "not ok - excused" excused skipped failed
judged "not ok - excused" excused passed passed
judged "ok - racy # SKIP not run: why" racy "" ""
judged "not ok - excused" excused "" ""
judged "ok - unlisted" unlisted passed passed
judged "not ok - unlisted" unlisted failed failed
judged "not ok - unlisted" unlisted passed skipped
judged "ok - unlisted # SKIP the test skips itself on both kernels" unlisted skipped skipped

relay upstream env LBR_TEST_STOCK="$STOCK_KERNEL" "$HERE/compare" 'proc/read' 'proc/*self*' \
	'perf/*sched_switch' 'perf/*openat syscall event' 'perf/Sample parsing'
