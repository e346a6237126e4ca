# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites of lbrtool record and report, on the host and in the guest.

# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "${BASH_SOURCE[0]}")/show.sh"

# Builds lbrtool and $MAKE_RECORDING. LBR_TEST_OUT names a build made with O=.
build_report_tools() {
	local out=${LBR_TEST_OUT:-build}

	build_lbrtool
	(
		lock lbrtool
		must make -C "$LBR_ROOT/tools/lbrtool" O="${LBR_TEST_OUT-}" "$out/make-recording"
	) || exit 1
	# shellcheck disable=SC2034 # the caller reads it
	MAKE_RECORDING=$(cd "$LBR_ROOT/tools/lbrtool" && realpath "$out/make-recording")
}

# paths FILE JQ-FILTER: applies the filter to the report, with some helpers defined.
paths() {
	"$LBRTOOL" report --format json --no-lines "$1" 2>/dev/null | jq -r '
		def names: [.frames[].function // "?"] | reverse | join(";");
		def under(f): [.paths[] | select(.state != "runqueue" and any(.frames[]; .function == f))];
		'"$2"
}

# perf_branches PERF FILE: what perf script says, in the form of --format branches.
perf_branches() {
	"$1" script -f -F brstack -i "$2" 2>/dev/null |
		sed -E 's#(0x[0-9a-f]+/0x[0-9a-f]+)/[^ ]*#\1#g; s/ +/ /g; s/^ //; s/ $//; /^$/d'
}
