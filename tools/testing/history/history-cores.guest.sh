#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In the guest: crashes the programs of the current directory, and leaves their cores there.

set -e
echo /dev/shm/core >/proc/sys/kernel/core_pattern
echo 0 >/proc/sys/kernel/core_uses_pid
ulimit -c unlimited
# A core holds all of each thread's stack, so keep the stacks small.
ulimit -s 256

# dump NAME MODE COMMAND...
dump() {
	(echo "$2" >/proc/self/lbr_mode && exec "${@:3}") && exit 1
	cp /dev/shm/core "$1.core"
	rm /dev/shm/core
}

for mode in call-stack branches bts; do
	dump "$mode" "$mode" ./smash
	dump "$mode-32" "$mode" ./smash-32
	dump "$mode-null" "$mode" ./mishaps call-null
done
cp smash '<!--<script>"'
dump hostile bts './<!--<script>"'
dump unarmed off ./smash
dump no-id branches ./smash-no-id
(echo 65536 >/proc/self/lbr_bts_entries && dump abort bts ./mishaps abort)
dump thread call-stack ./mishaps thread
dump longjmp call-stack ./mishaps longjmp
echo 0x3 >/proc/self/coredump_filter
dump no-headers branches ./smash
