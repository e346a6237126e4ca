#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# real-stacks.guest.sh PATH NAME...: for each workload, write NAME.data and NAME.txt.
# The first run is armed only once it is warm, and is read with cat. It also brings the
# program's files into the page cache, since each read from the host would be a capture.
set -euo pipefail

HERE=$(dirname "$(realpath "$0")")
GROUP=/sys/fs/cgroup/workload

# Leaves out a thread that ran between the two looks.
look_at_thread() {
	local before

	before=$(cat "/proc/$1/lbr_stack") &&
		grep -q -x $'state:\tS' <<<"$before" && grep -q -x $'status:\tok' <<<"$before" &&
		eu-stack --raw -n 0 -1 -p "$1" >"/tmp/unwound.$1" || return 0
	sleep 0.1
	[[ $(grep -E '^(sp|#)' "/proc/$1/lbr_stack") != "$(grep -E '^(sp|#)' <<<"$before")" ]] ||
		cat - "/tmp/unwound.$1" <<<"$before"
}

# The workload calls this twice: the first time it arms, and the second it looks.
look() {
	local tids tid

	if [[ $(<"$GROUP/perf_event.lbr_mode") == default ]]; then
		echo call-stack >"$GROUP/perf_event.lbr_mode"
		return
	fi
	mapfile -t tids <"$GROUP/cgroup.threads"
	for tid in "${tids[@]}"; do
		((tid == $$ || tid == PPID)) || look_at_thread "$tid" 2>/dev/null || true
	done >"$1"
}

if [[ $1 == --look ]]; then
	look "$2"
	exit
fi

echo "$1" >/sys/kernel/lbr_stack/switch_path
mkdir "$GROUP"
for name in "${@:2}"; do
	echo default >"$GROUP/perf_event.lbr_mode"
	(
		echo "$BASHPID" >"$GROUP/cgroup.procs"
		exec "$HERE/workload" "$name" "'$0' --look '$PWD/$name.txt'"
	)
	perf record -q -m 64M --no-buildid -o /run/samples -e sched:sched_switch -j stack,u \
		--call-graph dwarf,40000 -- "$HERE/workload" "$name"
	mv /run/samples "$name.data"
done
