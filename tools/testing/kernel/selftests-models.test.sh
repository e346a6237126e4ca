#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests that depend on the kind of hardware, on each other CPU.

# shellcheck source=tools/testing/kernel/selftests.sh
. "$(dirname "$0")/selftests.sh"

NO_SUCH_HARDWARE="this CPU has (no|branch records)|no intel_pt PMU"
on_any_cpu=("settings_test -t describe_the_hardware -t system_mode" "sharing_test -V bts"
	"$(captures 300) branches_test")
with_call_stacks=("stack_test -T is_whole_after_10000_signals -T grows_to_the_largest_limit"
	debugger_test "$(captures 750) property_test -t disturbed")

if is_long_run; then
	on_any_cpu=(settings_test status_test arming_test sharing_test freeze_test
		"power_test -T suspend" branches_test)
	with_call_stacks=(stack_test libc_test debugger_test core_test property_test)
fi

for cpu in haswell sapphirerapids; do
	selftests "$NO_SUCH_HARDWARE" --cpu "$cpu" "${on_any_cpu[@]}" "${with_call_stacks[@]}"
done
selftests "$NO_SUCH_HARDWARE|no intel_bts PMU" --cpu zen4 "${on_any_cpu[@]}"
selftests "$NO_SUCH_HARDWARE" --cpu none --smp 1 --append lbr_stack=call-stack \
	boot_test settings_test "status_test -t unsupported"
