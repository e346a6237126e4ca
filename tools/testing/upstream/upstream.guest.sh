#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs those of Linux's own tests whose names match a PATTERN. Prints "NAME<TAB>RESULT" for
# each, and saves its output in the current directory. A test with several parts has a
# result for each part, separated by commas.
# Usage: upstream.guest.sh SOURCE BUILT PATTERN...
set -u

SOURCE=$1 BUILT=$2 PATTERNS=("${@:3}") LOGS=$PWD
CANNOT_PASS=$(realpath "$(dirname "$0")/cannot-pass.txt")
LIMIT=(timeout -k 10 900)

is_wanted() {
	local pattern

	! grep -q -F "$1"$'\tnot run: ' "$CANNOT_PASS" || return 1
	for pattern in "${PATTERNS[@]}"; do
		# shellcheck disable=SC2053 # it is a glob
		[[ $1 != $pattern ]] || return 0
	done
	return 1
}

# selftest_result PROGRAM
selftest_result() {
	local status=0

	"${LIMIT[@]}" "$1" >log 2>&1 || status=$?
	{
		sed -n -E 's/^ok .*# SKIP.*/skipped/p; s/^ok .*/passed/p; s/^not ok .*/failed/p' log
		case $status in
		0) grep -q '^ok ' log || echo passed ;;
		4) echo skipped ;;
		124 | 137) echo timed-out ;;
		*) echo failed ;;
		esac
	} | paste -s -d ,
}

# perf_result NUMBER
perf_result() {
	"${LIMIT[@]}" perf test -v "$1" >log 2>&1
	case $? in
	124 | 137) echo timed-out ;;
	*) sed -n -E "/^ *$1[.:]/ { s/.*: Ok$/passed/p; s/.*: Skip( .*)?$/skipped/p
		s/.*: FAILED!$/failed/p }" log | paste -s -d , ;;
	esac
}

# run_test NAME COMMAND...
run_test() {
	local start=$SECONDS

	is_wanted "$1" || return 0
	printf '%s\t%s\n' "$1" "$("${@:2}" </dev/null)"
	echo "took $((SECONDS - start)) s" >>log
	cp log "$LOGS/${1//[^[:alnum:]_]/-}.log"
}

# perf looks for its tests, and for itself, in the current directory. It runs attr.py without
# naming an interpreter, because the rig's perf is built without Python.
enter_work_directory() {
	cd "$(mktemp -d)" && mkdir tests || exit
	ln -s "$(command -v perf)" .
	ln -s "$SOURCE"/tools/perf/tests/{attr,shell} tests
	{ echo '#!/usr/bin/python3' && cat "$SOURCE/tools/perf/tests/attr.py"; } >tests/attr.py
	chmod +x tests/attr.py
}

enter_work_directory
# A sample takes so long on an emulated CPU that the kernel would keep lowering the sample
# rate. perf's LBR test would then get too few samples for the share of empty ones it allows.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent

for program in "$BUILT"/{proc,perf_events}/*; do
	run_test "${program#"$BUILT"/}" selftest_result "$program"
done

while read -r number title; do
	run_test "perf/$title" perf_result "$number"
done < <(perf test list 2>&1 | sed -n -E 's/^ *([0-9]+): /\1 /p')
