# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites that run kselftests in the rig.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

# selftests SKIPS ARGUMENT...: calls run-selftests, which boots once. SKIPS matches the
# reasons for which a test may be skipped on this CPU. Any other skip is a failure.
selftests() {
	local log=$TAP_TMP/selftests patience=()

	! is_long_run || patience=(--timeout 0)
	relay "run-selftests ${*:2}" "$LBR_ROOT/tools/testing/run-selftests" \
		"${patience[@]}" "${@:2}" | tee "$log"
	unlike "${3-}: nothing is skipped without cause" \
		"$(grep -a -E '^(not )?ok ' "$log" | grep -a -v -E "# SKIP ($1)")" '# SKIP'
}

is_long_run() {
	[[ ${LBR_TEST_LONG-} == 1 ]]
}

# captures COUNT: prints the setting that limits a property test to COUNT captures. In a long
# run it prints nothing.
captures() {
	is_long_run || echo "LBR_TEST_CAPTURES=$1"
}
