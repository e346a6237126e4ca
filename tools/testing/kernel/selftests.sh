# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites that run kselftests in the rig.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

# selftests SKIPS ARGUMENT...: run-selftests, in one boot. The rig has all that
# the tests ask for, so a skip whose reason does not match SKIPS is a failure.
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

# captures COUNT: a property test's option, unless this is a long run.
captures() {
	is_long_run || echo "LBR_TEST_CAPTURES=$1"
}
