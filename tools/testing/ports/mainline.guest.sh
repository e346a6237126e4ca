#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Leaves what mainline.test.sh judges. Argument: the kernel.
set -e

uname -r >release.txt
sh basics.sh
[[ $1 == mainline ]] || exit 0

lbrtool record --source bpf --stacks copy -o bpf.data -- ./two-waits >bpf.txt
perf record -q -e sched:sched_switch --call-graph lbr -o lbr.data -- ./two-waits >lbr.txt
perf inject -s -i lbr.data -o injected.data
perf report -i injected.data --stdio --children --sort symbol -g none >injected.txt
dmesg >dmesg.txt

defer=(perf record -q -e sched:sched_switch --switch-events --call-graph "fp,defer")
"${defer[@]}" -o deferred.data -- ./with-frames >deferred.txt
# This process is still blocked when the recording ends, so its last chain never comes.
mkfifo /run/go
sh -c 'read -r line </run/go; exec sleep 1000' &
"${defer[@]}" -o stuck.data -p $! -- \
	sh -c "echo >/run/go; until grep -q sleep /proc/$!/wchan; do sleep 0.2; done"
