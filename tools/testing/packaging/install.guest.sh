#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs each installed lbrtool on a sleeping task, and saves what it shows in PREFIX/shown.

for prefix in staged/opt/lbr unpacked/usr; do
	"$prefix/bin/lbrtool" arm $$
	sleep 1000 &
	until [[ $(</proc/$!/wchan) == *nanosleep ]]; do sleep 0.1; done
	"$prefix/bin/lbrtool" show --json $! >"$prefix/shown" || exit
done
