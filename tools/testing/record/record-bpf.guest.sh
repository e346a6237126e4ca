#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The guest half of both record-bpf suites. A scene is one recording of one situation. Each
# makes SCENE.data, SCENE.out and SCENE.err, which the host then analyses.
# Usage: record-bpf.guest.sh PROGRAMS SCENE...

# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"
# shellcheck source=tools/testing/lib/hybrid.sh
. "$HERE/../lib/hybrid.sh"

[[ -d /run/lbrvm ]] || die "this loads BPF programs: run it inside lbrvm"

programs=$1
odd=$programs/odd-waits
SYSFS=/sys/kernel/lbr_stack
CGROUP=/sys/fs/cgroup/watched
PARANOID=/proc/sys/kernel/perf_event_paranoid
SYS_PAUSE=34

record() {
	"$LBRTOOL" record --source bpf -o "$scene.data" "$@"
}

# begin OPTION...: starts a recording, which lasts until end is called.
begin() {
	"$LBRTOOL" record --source bpf -o "$scene.data" "$@" <&0 &
	recorder=$!
	must wait_until 120 test -s "$scene.data"
}

end() {
	kill -TERM "$recorder"
	wait "$recorder"
}

# is_paused TID: the thread is blocked in pause().
is_paused() {
	[[ $(<"/proc/$1/syscall") == "$SYS_PAUSE "* ]]
}

# find_sleeper PID: sets $sleeper to its thread that never wakes, once that has blocked.
find_sleeper() {
	local task

	for task in "/proc/$1/task/"*; do
		[[ ${task##*/} == "$1" ]] || sleeper=${task##*/}
	done
	must wait_until 60 is_paused "$sleeper"
}

# Starts "odd-waits stuck", and sets $pid and $sleeper.
start_stuck() {
	"$odd" stuck >"$TAP_TMP/$scene" &
	pid=$!
	must wait_until 60 grep -q -s ready "$TAP_TMP/$scene"
	find_sleeper "$pid"
}

scene_two_waits() { record -- "$programs/two-waits" 3; }
scene_twins() { record --state S -- "$odd" twins; }
scene_crowd() { record --state S -- "$odd" crowd; }
scene_deep() { record --state S -- "$odd" deep; }
scene_bare_twins() { record --state S -- "$odd-bare" twins; }
scene_bare_deep() { record --state S -- "$odd-bare" deep; }
scene_state() { record --state D -- sh -c "$odd vfork; $odd deep"; }

# setarch -R turns randomisation off, so an address means different code after each exec.
scene_short_lived() {
	record --state S -- setarch -R sh -c "for i in 1 2 3; do $odd deep; done; exec $odd twins"
}

# until_stuck OPTION...: records "odd-waits stuck", and stops while its second thread is still
# blocked.
until_stuck() {
	begin "$@" --state S -- sh -c "echo \$\$ >$TAP_TMP/pid; exec $odd stuck"
	must wait_until 120 grep -q ready "$scene.out"
	pid=$(<"$TAP_TMP/pid")
	find_sleeper "$pid"
	let_block "$pid" 40
	end
}

scene_past_end() { until_stuck; }
scene_min_time_past_end() { until_stuck --min-time 500ms; }
scene_min_time() { record --state S --min-time 250ms -- "$programs/two-waits" 3; }

scene_attach() {
	start_stuck
	begin --state S -p "$pid"
	"$odd" deep
	let_block "$pid" 40
	end
	kill "$pid"
}

# modes TASK...: in which the kernel records them. Each is a directory below /proc.
modes() {
	local task

	for task; do
		sed -n 's/^mode:\t//p' "/proc/$task/lbr_stack"
	done | paste -s
}

scene_all() {
	begin --state S -a
	[[ ! -d $SYSFS ]] || echo "during $(modes $$)"
	"$odd" deep
	end
	[[ ! -d $SYSFS ]] || echo "after $(modes $$)"
}

scene_cgroup() {
	mkdir -p "$CGROUP/below"
	begin --state S --cgroup "$CGROUP"
	[[ ! -d $SYSFS ]] || echo "during $(echo 0 >"$CGROUP/below/cgroup.procs" && modes self)"
	sh -c "echo \$\$ >$CGROUP/below/cgroup.procs; exec $odd deep"
	"$programs/two-waits" >/dev/null
	end
	[[ ! -d $SYSFS ]] || echo "after $(echo 0 >"$CGROUP/below/cgroup.procs" && modes self)"
}

scene_namespace() {
	unshare --pid --fork --mount-proc \
		"$LBRTOOL" record --source bpf -o "$scene.data" --state S -- "$odd" deep
}

scene_capabilities() {
	setpriv --bounding-set -all,+bpf,+perfmon \
		"$LBRTOOL" record --source bpf -o "$scene.data" --state S -- "$odd" deep
}

# On a kernel without our kfunc, these two capabilities are not enough.
scene_refuse_capabilities() { scene_capabilities; }

# With the recorder stopped, nobody empties the ring.
scene_overflow() {
	mkfifo "$TAP_TMP/go"
	begin --state S -- "$odd" heavy <>"$TAP_TMP/go"
	must wait_until 120 grep -q ready "$scene.out"
	kill -STOP "$recorder"
	echo >"$TAP_TMP/go"
	must wait_until 120 grep -q "done" "$scene.out"
	kill -CONT "$recorder"
	wait "$recorder"
}

# One thread already has a mode of its own, and a child is forked while its parent is armed.
scene_arming() {
	local shell child

	start_stuck
	echo branches >"/proc/$pid/task/$sleeper/lbr_mode"
	mkfifo "$TAP_TMP/fork"
	sh -c "read line; sleep 1000 & echo \$! >$TAP_TMP/child; wait" <>"$TAP_TMP/fork" &
	shell=$!
	begin -p "$pid,$shell"
	echo >"$TAP_TMP/fork"
	must wait_until 60 test -s "$TAP_TMP/child"
	child=$(<"$TAP_TMP/child")
	echo "during $(modes "$pid" "$pid/task/$sleeper" "$child")"
	end
	must wait_until 60 grep -q '^mode:.off' "/proc/$child/lbr_stack"
	echo "after $(modes "$pid" "$pid/task/$sleeper" "$child")"
	kill "$pid" "$child"
}

# How many perf events the recorder has, and how many if sysfs shows two kinds of core.
scene_hybrid() {
	# shellcheck disable=SC2016 # for the command's shell
	local count='ls -l /proc/$PPID/fd | grep -c perf_event'

	record -- sh -c "$count"
	with_core_types 4 4 "$LBRTOOL" record --source bpf -o "$scene.data" -- sh -c "$count"
}

scene_refuse_no_privilege() {
	setpriv --reuid 65534 --clear-groups --regid 65534 \
		"$LBRTOOL" record --source bpf -o /dev/shm/nobody.data -- true
}

scene_refuse_paranoid() {
	echo 3 >"$PARANOID"
	scene_capabilities
}

scene_refuse_no_btf() {
	mount -t tmpfs none /sys/kernel/btf
	at_exit "umount /sys/kernel/btf"
	record -- true
}

scene_refuse_switched_off() { LBRTOOL_NO_BPF=1 record -- true; }
scene_refuse_no_lbr() { record --stacks lbr -- true; }

# The innermost frame of "odd-waits sized" can be unwound only from the register bp.
# The BPF program's table has one home for all of these ids.
scene_colliding() {
	echo 4194304 >/proc/sys/kernel/pid_max
	# shellcheck disable=SC2016 # for the inner shell
	record --state S -- bash -c 'for i in {1..12}; do
		echo $((i * 65536)) >/proc/sys/kernel/ns_last_pid; "$0" deep & done; wait' "$odd"
}

scene_registers() {
	"$odd" sized >"$TAP_TMP/$scene" &
	pid=$!
	must wait_until 60 grep -q ready "$TAP_TMP/$scene"
	must wait_until 60 is_paused "$pid"
	"$LBRTOOL" show --json --source unwind "$pid"
	LBRTOOL_NO_BPF=1 "$LBRTOOL" show --json --source unwind "$pid"
	kill "$pid"
}

for scene in "${@:2}"; do
	echo 2 >"$PARANOID"
	"scene_$scene" >"$scene.out" 2>"$scene.err"
	echo "status $?" >>"$scene.err"
done
