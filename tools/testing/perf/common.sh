# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the perf suites: sets $stock to unpatched perf, and $patched to ours.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

if [[ ${LBRVM_NO_BUILD-} != 1 ]]; then
	perfs=(perf-stock perf-patched)
	[[ ${LBR_TEST_MAINLINE-} != 1 ]] || perfs=(perf-mainline-stock perf-mainline)
	must "$LBR_ROOT/scripts/build" "${perfs[0]}"
	must "$LBR_ROOT/scripts/build" "${perfs[1]}"
fi
# shellcheck disable=SC2034 # for the suites
stock=$("$LBR_ROOT/scripts/cache-path" perf-stock)
# shellcheck disable=SC2034
patched=$("$LBR_ROOT/scripts/cache-path" perf-patched)

# In the newest Linux, unpatched perf starts an LBR chain from the sample's own address, which for
# a tracepoint is in the kernel. So it lacks the innermost user function.
# shellcheck disable=SC2034
[[ ${LBR_TEST_MAINLINE-} == 1 ]] && stock_leaves=0 || stock_leaves=1
