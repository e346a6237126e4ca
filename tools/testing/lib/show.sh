# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites of lbrtool's live commands, on the host and in the guest.

# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "${BASH_SOURCE[0]}")/processes.sh"

unset DEBUGINFOD_URLS

# query FILTER SHOW-ARG...: applies the jq filter to the output of lbrtool show --json.
query() {
	"$LBRTOOL" show --json --observe 0 "${@:2}" | jq -r "$1"
}

# own_stack PID [SHOW-ARG...]: prints "[FLAGS] FUNCTION..." for its first thread. Frames in
# libc and the vDSO are left out, and a signal frame is printed as <signal>.
own_stack() {
	# shellcheck disable=SC2016 # jq's variables
	query '.threads[0] | "[\(.flags | join(","))] " + ([.frames[] |
		if .kind == "signal" then "<signal>" else empty end,
		if .file // "" | test("libc\\.so|vdso") then empty else .function // "??" end
		] | join(" "))' --no-lines "${@:2}" "$1"
}

# lbrtool_addresses PID [SHOW-ARG...]: prints "TID INDEX ADDRESS" for each frame. The address
# is the return address, which is what a debugger prints.
lbrtool_addresses() {
	# shellcheck disable=SC2016 # jq's variables
	query '.threads[] | .tid as $tid | .frames | to_entries[] |
		"\($tid) \(.key) \(.value.return_address // .value.address)"' --no-lines "${@:2}" "$1"
}
