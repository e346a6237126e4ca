#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests on the default CPU.

# shellcheck source=tools/testing/kernel/selftests.sh
. "$(dirname "$0")/selftests.sh"

selftests "this CPU has branch records|no intel_pt PMU|this kernel names no blockers" --cpu skylake \
	settings_test status_test arming_test access_test reading_test stack_test libc_test \
	sharing_test debugger_test freeze_test core_test report_test cost_test \
	"power_test -T suspend" "$(captures 500) branches_test" \
	"$(captures 1000) property_test -t calm -t disturbed" \
	"$(captures 250) property_test -T calm -T disturbed"
