#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Copies its input to its output, and saves what it sees of the guest in the current directory.

cat
echo one >/dev/stderr
echo two >/dev/stderr
printf '[%s]' "$@" >arguments
echo "$(id -u) $(nproc) $PWD" >identity
cp /proc/cmdline /proc/meminfo /proc/mounts /sys/class/net/lo/flags ../beside .
echo changed >../beside
touch /usr/lbrvm-probe 2>refusal
cmp "$(command -v perf)" "$(command -v perf-patched)" && echo same >perf-version
setpriv --reuid 65534 perf --version >>perf-version
unshare --user true && echo yes >userns
sleep 1000 &
exit 42
