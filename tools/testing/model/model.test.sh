#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks each CPU model with the stock kernel and unpatched perf.

# shellcheck source=tools/testing/model/common.sh
. "$(dirname "$0")/common.sh"

# Check the registers before perf runs, because perf leaves its own settings in them.
all=(check_counter_registers count_loop record_branches)
intel=(check_bts_registers "${all[@]}" record_calls)

check_intel() {
	check_counts
	check_branches
	check_calls
}

set_up

boot skylake 32 pti=on check_skylake_lbr "${intel[@]}" record_bts check_watchdog
check_boot_log "Skylake events, 32-deep LBR"
like "$cpu: page-table isolation is on" "$(<boot.log)" "page tables isolation: enabled"
check_intel
check_bts

# The driver refuses periods under 32 on Haswell, so record_bts, which uses 1, is left out.
boot haswell 16 nopti check_haswell_lbr "${intel[@]}" record_intel_bts
check_boot_log "Haswell events, 16-deep LBR"
check_intel
check_intel_bts

boot sapphirerapids 32 nopti check_sapphirerapids_lbr "${intel[@]}" record_bts record_intel_bts
check_boot_log "XSAVE Architectural LBR, .*Sapphire Rapids events, .*32-deep LBR"
check_intel
check_bts
check_intel_bts
check "$cpu: XSAVES and XRSTORS are counted" test "$(growth xsaves)" -gt 0

boot zen4 16 "" check_zen4_lbr "${all[@]}"
check_boot_log "Fam17h\+ 16-deep LBR, core perfctr, AMD PMU driver"
check_counts
check_branches
