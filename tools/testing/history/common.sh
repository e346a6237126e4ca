# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the history suites share, on the host and in the guest.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

# Builds the tool and the programs, and enters their directory.
set_up() {
	local plain=(-g -fno-inline -fno-stack-protector) bare=(-nostdlib -static -fno-pie -no-pie)

	build_lbrtool
	cd "$TAP_TMP" || exit 1
	compile calls calls.c "${plain[@]}"
	compile mishaps mishaps.c "${plain[@]}"
	compile ticker ticker.c "${plain[@]}" "${bare[@]}"
	compile smash smash.c "${plain[@]}"
	compile smash-32 smash.c "${plain[@]}" "${bare[@]}" -m32 -DOWN_START
	compile smash-no-id smash.c "${plain[@]}" -Wl,--build-id=none
	compile smash-rebuilt smash.c "${plain[@]}" -Dcopy_name=wrong_name \
		-Wl,--build-id=0x0123456789abcdef
}

# query FILE JQ-FILTER: applies the filter to the JSON report on FILE.
query() {
	"$LBRTOOL" report --format json --no-lines "$1" 2>/dev/null | jq -r "$2"
}

# open_calls FILE: the functions of the first thread's frames.
open_calls() {
	query "$1" '[.threads[0].frames[] | .function // .address] | join(" ")'
}

# test_page trace|crash FILE: opens the HTML report on FILE in a browser, and checks it.
test_page() {
	must "$LBRTOOL" report --format html -o page.html "$2"
	relay "the $1 page" timeout 300 node "$HERE/page.js" "$1" "$PWD/page.html"
}

# refuses WHAT FILE REGEX: lbrtool report must fail, and print one line that matches.
refuses() {
	run "$LBRTOOL" report "$2"
	# shellcheck disable=SC2154 # run sets them
	like "$1" "status $status, $(wc -l <<<"$err") line, output '$out': $err" \
		"^status 1, 1 line, output '': lbrtool: .*$3"
}
