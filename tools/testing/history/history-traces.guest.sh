#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In the guest: records ./calls with unpatched perf, in each way that yields branches.

set -e
record() {
	perf record --quiet --no-bpf-event --no-buildid-cache "$@" ./calls
}

# Samples take so long on an emulated CPU that the kernel would limit their rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
record -o samples.data -m 16M -e branches:u -c 1 -d
record -o bare-samples.data -m 16M -e branches:u -c 1
record -o aux.data -m 1M,16M -e intel_bts//u --per-thread
record -o lbr.data -e branches:u -c 499 -b
