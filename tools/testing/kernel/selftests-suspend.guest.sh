#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Runs the suspend tests from the copies in /run, prints to the console, and resets the machine.

cd /run && exec </dev/null >/dev/console 2>&1
LBR_TEST_DISRUPTIVE=1 ./ld-linux-x86-64.so.2 --library-path . ./power_test -t suspend
./busybox stty sane <&1 # waits until the output has been sent
echo b >/proc/sysrq-trigger
