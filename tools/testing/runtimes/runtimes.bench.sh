#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool show beside py-spy and jstack on 200 threads, and on many goroutines, on this machine.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"

ROUNDS=${LBR_BENCH_ROUNDS:-7}

# median FILE COLUMN
median() {
	cut -d ' ' -f "$2" "$1" | sort -n | sed -n "$((ROUNDS / 2 + 1))p"
}

# measure TITLE WORD COMMAND...: runs each on $pid in turn. Its output must have the word.
measure() {
	local commands=("${@:3}") round i begin

	rm -f "$TAP_TMP"/times.*
	for ((round = 0; round < ROUNDS; round++)); do
		for i in "${!commands[@]}"; do
			begin=${EPOCHREALTIME/[.,]/}
			# shellcheck disable=SC2086 # several words
			/usr/bin/time -f %M -o "$TAP_TMP/memory" ${commands[i]} "$pid" \
				>"$TAP_TMP/output" 2>&1
			echo $((${EPOCHREALTIME/[.,]/} - begin)) "$(<"$TAP_TMP/memory")" \
				>>"$TAP_TMP/times.$i"
			must grep -q "$2" "$TAP_TMP/output"
		done
	done
	printf '\n%-36s %9s %9s %9s\n' "$1" ms speed MiB
	for i in "${!commands[@]}"; do
		awk -v name="${commands[i]##*/}" -v us="$(median "$TAP_TMP/times.$i" 1)" \
			-v peer="$(median "$TAP_TMP/times.0" 1)" \
			-v kib="$(median "$TAP_TMP/times.$i" 2)" 'BEGIN {
			printf "%-36s %9.1f %8.1fx %9.1f\n", name, us / 1000, peer / us, kib / 1024 }'
	done
	stop_started
}

build_lbrtool
ours=("$LBRTOOL show --idle show" "$LBRTOOL show --idle show --no-lines")
echo "median of $ROUNDS interleaved runs; speed is relative to a table's first row"

peers=()
! LBR_TEST_VERSIONS=1 conda_environment py-spy py-spy ||
	peers=("$prefix/bin/py-spy dump --nonblocking --pid")
start_blocked /usr/bin/python3 "$SOURCES/server.py" threads 200
measure "200 Python threads" hang "${peers[@]}" "${ours[@]}"

build_java
start java -cp "$TAP_TMP" Server threads 200
measure "200 Java threads" Server.descend jstack "${ours[@]}"

build_go server server.go go
for count in 10000 100000; do
	start "$TAP_TMP/server" goroutines $count
	measure "$count goroutines" main.drain "${ours[0]}"
done
