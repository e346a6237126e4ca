#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # the recorded shells expand these
# Makes the recordings, each as NAME.data. The current directory has the programs.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

options=(-q -N -B --no-bpf-event -e sched:sched_switch --call-graph lbr --switch-events)

must perf-patched record "${options[@]}" -o usual-limit.data -- ./deep-switches 400 20
# Newer kernels hold a branch stack to this limit too.
echo 1024 >/proc/sys/kernel/perf_event_max_stack

for perf in patched stock; do
	must "perf-$perf" record "${options[@]}" -o $perf-shallow.data -- ./deep-switches 10 20
	must "perf-$perf" record "${options[@]}" -o $perf-deep.data -- ./deep-switches 100 20
done
must perf-patched record "${options[@]}" -o too-deep.data -- ./deep-switches 400 20
must perf-patched record "${options[@]}" -o busy.data -e cycles:u -c 1000000000 -- \
	./deep-switches 10 20
must perf-patched record "${options[@]}" -o other-mode.data -- \
	sh -c 'echo branches >/proc/self/lbr_mode && exec ./deep-switches 10 20'

# One thread has samples of a counter, and then, outside the counter's cgroup, deep ones.
must mkdir /sys/fs/cgroup/counted
must perf-patched record "${options[@]:0:4}" -a --call-graph lbr -o mixed.data \
	-e cycles/period=100003/u,sched:sched_switch -G counted, -- sh -c '
	echo $$ >/sys/fs/cgroup/counted/cgroup.procs
	for i in $(seq 500); do :; done
	echo $$ >/sys/fs/cgroup/cgroup.procs
	exec ./deep-switches 100 20'

start perf-patched record "${options[@]}" -o coroutine.data -- \
	sh -c 'echo $$ >coroutine.pid; exec ./stack-shapes context'
must wait_until 60 is_blocked "$(<coroutine.pid)"
kill -INT "$pid"
wait "$pid"

# This process made its outer calls before perf armed it. perf records until the command ends.
# As a batch task it is not preempted by the partner that it wakes, so it sleeps in each round.
spawn chrt --batch 0 ./deep-switches 100 2000000000
let_block "$pid" 20
must perf-patched record "${options[@]}" -o late.data -p "$pid" -- \
	bash -c "$(declare -f let_block); let_block $pid 20"
stop_started

echo 1024 >/sys/kernel/lbr_stack/max_frames
must perf-patched record "${options[@]}" -o full-sample.data -- ./deep-switches 400 20
