#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# upstream.guest.sh SOURCE PROGRAMS PATTERN...: run upstream's tests, and print each name and result.
set -u

SOURCE=$1 PROGRAMS=$2 PATTERNS=("${@:3}")
LIMIT=(timeout -k 10 300)

is_wanted() {
	local pattern

	for pattern in "${PATTERNS[@]}"; do
		# shellcheck disable=SC2053 # it is a glob
		[[ $1 != $pattern ]] || return 0
	done
	return 1
}

# selftest_result PROGRAM: its exit status, and its totals if it has several tests.
selftest_result() {
	local totals

	"${LIMIT[@]}" "$1" >log 2>&1
	case $? in
	0) printf passed ;;
	4) printf skipped ;;
	124 | 137) printf 'timed out' ;;
	*) printf failed ;;
	esac
	totals=$(sed -n 's/^# Totals: //p' log)
	echo "${totals:+ ($totals)}"
}

# perf_result NUMBER: a word for the test, or for each of its subtests.
perf_result() {
	"${LIMIT[@]}" perf test "$1" >log 2>&1
	case $? in
	124 | 137) echo 'timed out' ;;
	*) sed -n -E 's/.*: Ok$/passed/p; s/.*: Skip( .*)?$/skipped/p; s/.*: FAILED!$/failed/p' log |
		paste -s -d , ;;
	esac
}

# perf looks for its shell tests below the current directory, and they write there.
cd "$(mktemp -d)" && ln -s "$SOURCE/tools/perf/tests" . || exit

for program in "$PROGRAMS"/{proc,perf_events}/*; do
	name=${program#"$PROGRAMS"/}
	! is_wanted "$name" || printf '%s\t%s\n' "$name" "$(selftest_result "$program")"
done

while read -r -u 3 number title; do
	name=perf/$title
	! is_wanted "$name" || printf '%s\t%s\n' "$name" "$(perf_result "$number")"
done 3< <(perf test list 2>&1 | sed -n -E 's/^ *([0-9]+): /\1 /p')
