#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the recordings, which the host then analyses because it is much faster. The current
# directory has the programs, and gets NAME.data and NAME.log for each recording.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

results=$PWD
cd "$TAP_TMP" || exit 1
at_exit "cp ./*.data* ./*.log '$results'"

# record NAME OPTION...
record() {
	"$LBRTOOL" record --source lbr -o "$1.data" "${@:2}" >"$1.log" 2>&1
	echo "status $?" >>"$1.log"
}

# perf_record NAME OPTION...
perf_record() {
	perf-stock record -q -N -B --no-bpf-event -o "$1.data" "${@:2}" -- "${two_waits[@]}" >"$1.log"
}

# move_unseen PID: makes "odd-waits moves" change its callers while its record is frozen.
move_unseen() {
	let_block "$1" 20
	echo 1 >"/proc/$1/lbr_freeze"
	kill -USR1 "$1"
	let_block "$1" 20
	echo 0 >"/proc/$1/lbr_freeze"
	let_block "$1" 20
}

has_grown() {
	(($(stat -c %s "$1" 2>/dev/null || echo 0) > 16384))
}

two_waits=("$results/two-waits" 3)
record command -- "${two_waits[@]}"
is "a recording is private" "$(stat -c %a command.data)" 600
record all -a -- "${two_waits[@]}"
"$LBRTOOL" record --source lbr -o - -- "${two_waits[@]}" 2>piped.log | cat >piped.data
record states -- "$results/block-states"
record filtered --state D --min-time 150ms -- "$results/block-states"

start "$results/hand-over" 1000000 20000
waiter=$pid
must mkdir -p /sys/fs/cgroup/service/inner
record cgroup --cgroup service -- \
	sh -c "echo \$\$ >/sys/fs/cgroup/service/inner/cgroup.procs; exec ${two_waits[*]}"
record attach -p "$waiter" --wakers -- bash -c "$(declare -f let_block); let_block $waiter 20"
like "the process is disarmed afterwards" "$(<"/proc/$waiter/lbr_stack")" $'^status:\toff'
for signal in INT KILL; do
	spawn "$LBRTOOL" record --source lbr -p "$waiter" -o $signal.data
	must wait_until 200 has_grown $signal.data
	kill -$signal "$pid"
	wait "$pid" 2>/dev/null
	echo "status $?" >$signal.log
done
stop_started

spawn "$results/odd-waits" moves
must wait_until 60 grep -q ready "$log"
record moves -p "$pid" -- bash -c "$(declare -f let_block move_unseen); move_unseen $pid"
stop_started

spawn "$results/block-states" stuck
must wait_until 60 grep -q '^[0-9]' "$log"
must wait_until 60 is_blocked "$pid"
record stuck -p "$pid" --duration 0.5
stop_started
# This command ends the recording as soon as the thread is blocked in pause(), system call 34.
record end -- bash -c "read -r tid < <($results/block-states stuck)
	until grep -q '^34 ' /proc/\$tid/syscall; do sleep 0.1; done"

echo first >kept.data
record kept -- /no/such/program
is "a command that cannot run leaves the file alone" "$(cat kept.data* kept.log | xargs)" \
	'first lbrtool: cannot run /no/such/program: No such file or directory status 1'
: >kept.data.old
until_counted="timeout 120 sh -c 'until grep -q blocks terminal; do sleep 0.2; done'"
script -q -e -c "$LBRTOOL record --source lbr -o kept.data -- $until_counted" /dev/null \
	</dev/null >terminal
like "a terminal gets a live count" "$(<terminal)" 'lbrtool: [0-9]+ blocks in [0-9]+ s'
is "an existing file is kept, and so is an older one" "$(echo kept.data*) $(<kept.data.old.2)" \
	'kept.data kept.data.old kept.data.old.2 first'

mkdir small
must mount -t tmpfs -o size=300k none small
record full -o small/full.data -- "$results/hand-over" 10000000 1
cp small/full.data .
umount small

# The recorder stands still while the command overfills the buffer.
record lost -- sh -c "kill -STOP \$PPID; taskset 1 $results/hand-over 6000 0; kill -CONT \$PPID"

perf_record perf-task -e sched:sched_switch --call-graph lbr --switch-events
perf_record perf-group -e '{sched:sched_switch,cycles,instructions}:S' --call-graph lbr \
	--switch-events
perf_record perf-chain -e sched:sched_switch -g
perf-stock record -q -o - -z -a -e sched:sched_switch --call-graph lbr --no-bpf-event -- \
	"${two_waits[@]}" 2>perf-piped.log | cat >perf-piped.data
like "perf's kernel frames are named, on the kernel that they are from" \
	"$("$LBRTOOL" report -k --no-lines -f folded perf-task.data 2>&1)" ';long_wait;.*;do_nanosleep;'
dmesg >kernel.log
