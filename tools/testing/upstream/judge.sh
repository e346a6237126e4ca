# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Judges the results of Linux's own tests against the two lists. Source it after tap.sh.

# read_table ARRAY FILE: each "NAME<TAB>VALUE" line, where VALUE may be missing.
read_table() {
	local -n table=$1
	local name value

	while IFS=$'\t' read -r name value; do
		# shellcheck disable=SC2034 # it names the caller's array
		[[ -z $name || $name == '#'* ]] || table["$name"]=$value
	done <"$2"
}

# has_failed RESULT: some part of the test failed, or did not end.
has_failed() {
	[[ $1 == *failed* || $1 == *timed-out* || $1 == "no result" ]]
}

# judge_test NAME: reads the tables of judge.
judge_test() {
	local on_stock=${stock[$1]:-no result} on_patched=${patched[$1]:-no result}
	local reason=${cannot_pass[$1]-} seen

	seen="$on_stock on the stock kernel, $on_patched on the patched one"
	if [[ $reason == "not run: "* ]]; then
		skip "$1" "$reason"
	elif [[ $on_stock != "$on_patched" || $on_stock == "no result" ]]; then
		not_ok "$1" "$seen"
	elif has_failed "$on_stock"; then
		if [[ $reason ]]; then skip "$1" "$reason"; else not_ok "$1" "$seen"; fi
	elif [[ $reason ]]; then
		not_ok "$1" "$seen" "it no longer fails: take it out of cannot-pass.txt"
	elif [[ $on_stock == *passed* ]]; then
		ok "$1"
	elif [[ ${must_pass[$1]+listed} ]]; then
		not_ok "$1" "$seen" "it is in must-pass.txt, so it may not skip"
	else
		skip "$1" "the test skips itself on both kernels"
	fi
}

# judge LISTS STOCK-RESULTS PATCHED-RESULTS PATTERN...: a line of TAP for each test that is
# in a list or has a result, and matches a PATTERN. LISTS is the directory of the lists.
judge() {
	local -A must_pass=() cannot_pass=() stock=() patched=()
	local names name pattern found

	read_table must_pass "$1/must-pass.txt"
	read_table cannot_pass "$1/cannot-pass.txt"
	read_table stock "$2"
	read_table patched "$3"
	mapfile -t names < <(printf '%s\n' "${!must_pass[@]}" "${!cannot_pass[@]}" \
		"${!stock[@]}" "${!patched[@]}" | LC_ALL=C sort -u)
	for pattern in "${@:4}"; do
		found=
		for name in "${names[@]}"; do
			# shellcheck disable=SC2053 # it is a glob
			[[ $name == $pattern ]] || continue
			judge_test "$name"
			found=1
		done
		[[ $found ]] || not_ok "some test matches '$pattern'"
	done
}
