#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the recordings that record-gaps.test.sh judges, among its programs.
# Each argument, SCENE-SOURCE, makes SCENE-SOURCE.data and SCENE-SOURCE.log.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

results=$PWD
CGROUPS=/sys/fs/cgroup
CPU1=/sys/devices/system/cpu/cpu1/online
mkdir /run/gaps && cp "$LBRTOOL" odd-waits turnover /run/gaps && cd /run/gaps || exit 1
at_exit "cp ./*.data ./*.log '$results'"
install -m 4755 -o nobody odd-waits setuid-waits
install -m 2755 -g nogroup /usr/bin/timeout setgid-timeout

record() {
	./lbrtool record --source "$source" -o "$name.data" "$@"
}

# begin OPTION...: a recording that lasts until end.
begin() {
	./lbrtool record --source "$source" -o "$name.data" "$@" </dev/null &
	recorder=$!
	wait_until 120 test -s "$name.data"
}

end() {
	kill "$recorder"
	wait "$recorder"
}

has_grown_from() {
	(($(stat -c %s "$name.data") > $1))
}

# Returns once the recorder has written blocks of the napper that began after this moment.
let_record() {
	local size

	let_block "$napper" 20
	size=$(stat -c %s "$name.data")
	wait_until 120 has_grown_from "$size"
	let_block "$napper" 20
}

# start_napper [CGROUP]: it naps for 10 ms at a time, under before() until SIGUSR1.
start_napper() {
	start ./odd-waits moves
	napper=$pid
	(($# == 0)) || { mkdir -p "$CGROUPS/$1" && move "$1"; }
}

move() {
	echo "$napper" >"$CGROUPS/$1/cgroup.procs"
}

# While it is stopped, so that the move falls within a block.
move_blocked() {
	kill -STOP "$napper"
	wait_until 60 grep -q 'State:.T' "/proc/$napper/status"
	move "$1"
	kill -CONT "$napper"
}

# Prints for how long the napper has napped.
nap_for_long() {
	local since=${EPOCHREALTIME/./}

	let_block "$napper" 100
	echo "napped for $(((${EPOCHREALTIME/./} - since) / 1000)) ms"
}

scene_leaves() {
	start_napper service
	begin --cgroup service
	let_record
	move_blocked .
	nap_for_long
	end
}

scene_returns() {
	start_napper service
	begin --cgroup service
	let_record
	move_blocked .
	nap_for_long
	move_blocked service
	kill -USR1 "$napper"
	let_record
	end
}

scene_restarts() {
	mkdir -p "$CGROUPS/restarted"
	begin --cgroup restarted
	rmdir "$CGROUPS/restarted"
	start_napper restarted
	let_record
	end
	move .
}

# naps_on_new_cpu OPTION...: CPU 1 comes online during the recording, and the napper moves there.
naps_on_new_cpu() {
	begin "$@"
	let_record
	echo 0 >"$CPU1"
	echo 1 >"$CPU1"
	taskset -p 2 "$napper"
	kill -USR1 "$napper"
	nap_for_long
	let_record
	end
}

scene_cpu_returns() {
	start_napper
	naps_on_new_cpu -a
}

scene_cpu_is_new() {
	start_napper service
	echo 0 >"$CPU1"
	naps_on_new_cpu --cgroup service
}

scene_cpu_of_process() {
	start_napper
	naps_on_new_cpu -p "$napper"
}

# naps_in COMMAND...: the command ends by running a napper.
naps_in() {
	begin -- "$@" >output
	wait_until 120 grep -q ready output
	wait_until 120 pgrep -f '^./[a-z]*-waits moves' >napper
	napper=$(<napper)
	let_record
	kill -USR1 "$napper"
	let_record
	end
	kill "$napper" 2>/dev/null
}

scene_setuid() { naps_in ./setuid-waits moves; }
scene_setuid_child() { naps_in sh -c './setuid-waits moves; true'; }
scene_setgid_parent() { naps_in ./setgid-timeout 300 ./odd-waits moves; }
scene_setuid_thread() { naps_in ./turnover exec ./setuid-waits moves; }
scene_setgid_brief() { record -- ./setgid-timeout --version; }
scene_plain_thread() { naps_in ./turnover exec ./odd-waits moves; }

scene_window() {
	start_blocked ./odd-waits sized
	start ./turnover fork
	record -a -d 0.3
}

# turnover SCENE
turnover() {
	start ./turnover "$1"
	begin -p "$pid"
	wait_until 120 has_grown_from 20000
	end
}

scene_threads() { turnover serve; }
scene_headless() { turnover headless; }

scene_arming() {
	local child

	start_napper armed
	mkfifo "$name.fork"
	spawn sh -c "read -r line <$name.fork; sleep 1000 & echo \$! >$name.child; wait"
	begin -p "$napper,$pid"
	echo >"$name.fork"
	wait_until 60 test -s "$name.child"
	child=$(<"$name.child")
	./lbrtool arm "$napper"
	echo call-stack >"/proc/$child/lbr_mode"
	end
	echo "modes $(cat /proc/{"$napper","$child","$pid"}/lbr_mode | paste -s -d ' ')"
	kill "$child"

	rm "$name.data"
	begin --cgroup armed
	./lbrtool arm --cgroup armed
	end
	rm "$name.data"
	begin -a
	./lbrtool arm --all
	end
	echo "groups $(cat "$CGROUPS/armed/perf_event.lbr_mode" /sys/kernel/lbr_stack/mode | paste -s -d ' ')"
	./lbrtool disarm --all
	./lbrtool disarm --default --cgroup armed

	rm "$name.data"
	start ./odd-waits moves
	begin -p "$pid"
	kill -KILL "$recorder"
	wait "$recorder" 2>/dev/null
	wait_until 60 grep -q '^status:.off' "/proc/$pid/lbr_stack" && echo "off after SIGKILL"
}

# With too few descriptors for an event on each thread and CPU.
scene_descriptors() {
	local pids=()

	while ((${#pids[@]} < 30)); do
		spawn sleep 1000
		pids+=("$pid")
	done
	(ulimit -n 80 && record -d 0.1 -p "${pids[@]}")
}

for name; do
	source=${name#*-}
	"scene_${name%-*}" >"$name.log" 2>&1
	stop_started
done
ok "the scenes were played"
