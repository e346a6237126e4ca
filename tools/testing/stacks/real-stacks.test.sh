#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's call stacks against DWARF, on real programs. LBR_TEST_LONG=1 runs every
# program on every CPU. Arguments: one CPU, its switch path, and the workloads to run.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=tools/testing/stacks/workloads.sh
. "$HERE/workloads.sh"

NATIVE=(nginx redis python bash postgres throws leaps)
# Goroutines and JIT frames lead to no first function, so these are only never false.
MANAGED=(go node)
PERF=$("$LBR_ROOT/scripts/cache-path" perf-patched)

# judge WHAT LEAST NAME ARGUMENT...: LEAST is the fewest sleeps that must be judged.
judge() {
	local report whole short false others_false judged

	report=$("$HERE/judge.py" "${@:4}")
	read -r _ _ whole _ short _ false _ < <(grep '^sleeps' <<<"$report")
	read -r _ _ _ _ _ _ others_false _ < <(grep '^others' <<<"$report")
	judged=$((whole + short + false))
	diag "$1: $(grep -v '^#' <<<"$report" | paste -s -d ';')"

	if ((judged >= $2 && false + others_false == 0)); then
		ok "$1: no false frame"
	else
		not_ok "$1: no false frame, in at least $2 sleeps" "$report"
	fi

	[[ " ${MANAGED[*]} " != *" $3 "* ]] || return 0
	if ((judged && whole * 100 >= judged * 99)); then
		ok "$1: at least 99% of the sleeps are whole"
	else
		not_ok "$1: at least 99% of the sleeps are whole" "$report"
	fi
}

# try CPU PATH NAME...
try() {
	local name

	must "$LBRVM" --cpu "$1" --mem 3072 --timeout 3000 -- "$GUEST" "${@:2}"
	for name in "${@:3}"; do
		judge "$1 $2: $name: samples" 30 "$name" samples "$PERF" "$name.data"
		judge "$1 $2: $name: cat, armed late" 1 "$name" texts "$name.txt"
		rm "$name.data" "$name.txt"
	done
}

cd "$TAP_TMP" || exit
chmod 755 .
must prepare_workloads
if (($#)); then
	try "$@"
elif [[ ${LBR_TEST_LONG-} == 1 ]]; then
	for setting in "skylake fast" "skylake full" "sapphirerapids full" "haswell fast"; do
		try "${setting% *}" "${setting#* }" "${NATIVE[@]}" "${MANAGED[@]}"
	done
else
	try skylake fast "${NATIVE[@]}" "${MANAGED[@]}"
	try sapphirerapids full nginx bash throws leaps
	try haswell full redis leaps
fi </dev/null
