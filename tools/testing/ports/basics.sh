#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs each main command of lbrtool once, for check_basics of common.sh. It needs only busybox.
set -e

# until_blocked PID WORD: waits until the process sleeps in a kernel function with that word.
until_blocked() {
	until grep -q "$2" "/proc/$1/wchan"; do sleep 0.2; done
}

./stack-shapes plain >/dev/null &
shapes=$!
until_blocked $shapes pipe
lbrtool show --json $shapes >shown.json
lbrtool top --batch -n 1 --idle show -p $shapes >top.txt

sh -c 'sleep 1000; true' &
until_blocked $! wait
lbrtool why $! >why.txt

lbrtool record -o waits.data -- ./two-waits 3 >times.txt 2>recorded.txt ||
	{ cat recorded.txt >&2 && exit 1; }
lbrtool report --format json waits.data >report.json
lbrtool report --kernel waits.data >report.txt
lbrtool status >status.txt || true
