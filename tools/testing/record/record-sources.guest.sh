#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records runs of a program from both sources at once, as SOURCE.data and SOURCE-wakers.data.
# Busy loops on the same CPU make its threads wait in the run queue.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

# record_twice SUFFIX OPTION...
record_twice() {
	must nice -n -20 "$LBRTOOL" record --source lbr "${@:2}" -o "/run/lbr$1.data" -- \
		"$LBRTOOL" record --source bpf --stacks copy "${@:2}" -o "/run/bpf$1.data" -- \
		nice -n 33 chrt --batch 0 ./hand-over 60 10000
}

record_twice -wakers --wakers
for _ in 1 2 3; do
	spawn sh -c 'while :; do :; done' </dev/null
done
record_twice ''
check "the recordings are made" cp /run/{lbr,bpf}{,-wakers}.data .
