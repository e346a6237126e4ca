# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites of lbrtool's live commands, on the host and in the guest.

# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "${BASH_SOURCE[0]}")/processes.sh"

unset DEBUGINFOD_URLS

# query FILTER SHOW-ARG...
query() {
	"$LBRTOOL" show --json --observe 0 "${@:2}" | jq -r "$1"
}

# own_stack PID [SHOW-ARG...]: "[FLAGS] FUNCTION...", for the frames in the
# program's own file. A frame in another file counts only if it is signal code.
own_stack() {
	# shellcheck disable=SC2016 # jq's variables
	query '.threads[0] | "[\(.flags | join(","))] " + ([.frames[] |
		if .kind == "signal" then "<signal>" else empty end,
		if .file // "" | test("libc\\.so|vdso") then empty else .function // "??" end
		] | join(" "))' --no-lines "${@:2}" "$1"
}

# lbrtool_addresses PID [SHOW-ARG...]: "TID INDEX ADDRESS" lines, as a debugger counts them.
lbrtool_addresses() {
	# shellcheck disable=SC2016 # jq's variables
	query '.threads[] | .tid as $tid | .frames | to_entries[] |
		"\($tid) \(.key) \(.value.return_address // .value.address)"' --no-lines "${@:2}" "$1"
}
