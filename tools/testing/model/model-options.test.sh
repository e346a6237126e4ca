#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The CPU models' options, and the CPU without a PMU, on the stock kernel.

# shellcheck source=tools/testing/model/common.sh
. "$(dirname "$0")/common.sh"

# refused CPU MESSAGE
refused() {
	run "$LBR_ROOT/tools/testing/lbrvm/model/cpu-args" "$1"
	like "cpu-args refuses '$1'" "$status:$out:$err" "^2::cpu-args: .*$2"
}

refused pentium "the CPUs are: skylake"
refused "skylake haswell" "unknown CPU"
refused "" "unknown CPU"
refused skylake, "unknown CPU option"
refused skylake,empty-ret=maybe "the options are: empty-ret=wrap"
refused skylake,wipe=-1 "a number of idles"
refused skylake,wipe=4294967296 "a number of idles"
refused zen4,xsaves=on "only sapphirerapids"

set_up

boot skylake,empty-ret=stay,zero-call=skip,wipe=1 32 nopti \
	check_legacy_options record_calls record_intel_bts
check_calls
check_intel_bts

boot sapphirerapids,xsaves=off,wipe=1 32 nopti check_arch_options record_calls
check_boot_log "Events: +Architectural LBR"
check_calls
is "$cpu: XSAVES is not used" "$(<xsaves-after)" 0

boot none,count-instructions=on 0 nopti \
	check_no_pmu check_instruction_total check_code_patching
check_boot_log "no PMU driver, software events only"
