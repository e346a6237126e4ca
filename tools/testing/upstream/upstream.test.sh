#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short slice of make upstream-tests.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

relay upstream "$HERE/compare" 'proc/read' 'proc/*self*' \
	'perf/*sched_switch' 'perf/*openat syscall event' 'perf/Sample parsing'
