#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the recordings that record-whole.test.sh judges, among its programs.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

# The workload calls this twice, in its own directory: once for each source.
if [[ ${1-} == --postgres ]]; then
	name=lbr options=(--source lbr)
	[[ ! -e $2/postgres-lbr.data ]] || name=bpf options=(--source bpf --stacks copy)
	"$LBRTOOL" record "${options[@]}" -o "postgres-$name.data" -p "$(pgrep -x postgres)" -- \
		pgbench -n -c 2 -t 30 -f script >/dev/null
	cp "postgres-$name.data" "$2"
	exit
fi

record() {
	must "$LBRTOOL" record --source lbr -o "$1.data" "${@:2}"
}

# naps_with FILE VALUE: records a process that has this in a control file.
naps_with() {
	start ./odd-waits moves
	echo "$2" >"/proc/$pid/$1"
	record "$1-$2" -p "$pid" -- bash -c "$(declare -f let_block); let_block $pid 20"
	stop_started
}

record deep -- ./odd-waits deep
record deep-32 -- ./odd-waits-32 deep
record deep-bare -- ./odd-waits-bare deep
naps_with lbr_mode off
naps_with lbr_mode branches
must perf record -q -N -B --no-bpf-event -o perf.data -e sched:sched_switch --call-graph lbr \
	--switch-events -- sh -c './odd-waits deep; ./odd-waits vfork'
check "PostgreSQL runs" "$LBR_ROOT/tools/testing/stacks/workload" postgres \
	"'$0' --postgres '$PWD'"
