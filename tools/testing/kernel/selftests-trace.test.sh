#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests of perf samples, the trace event and the kfunc.

# shellcheck source=tools/testing/kernel/selftests.sh
. "$(dirname "$0")/selftests.sh"

undelivered='this kernel gives no samples'
selftests "$undelivered" --cpu skylake trace_{sample,arming,access,pipe,libtraceevent}_test bpf_test
selftests "$undelivered|this CPU has no fast" --cpu sapphirerapids trace_{sample,access}_test
selftests "$undelivered|this CPU has no call-stack" --cpu zen4 'trace_sample_test -f plain' \
	'trace_arming_test -f plain' 'trace_access_test -v branches'
selftests '^$' --cpu none 'trace_arming_test -f plain'
