#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kselftests that need a boot parameter, or an option of the CPU model.

# shellcheck source=tools/testing/kernel/selftests.sh
. "$(dirname "$0")/selftests.sh"

PROPERTIES=("$(captures 500) property_test -t disturbed" "$(captures 300) branches_test -t property")

selftests "no skip is expected" --cpu skylake --append "pti=on lbr_stack=call-stack" \
	boot_test bts_test

# With the option wipe, an idle CPU loses its branch registers, as in a deep sleep state.
wiped=(skylake "sapphirerapids,xsaves=off")
! is_long_run || wiped+=(haswell sapphirerapids zen4)
for cpu in "${wiped[@]}"; do
	selftests "this CPU has no " --cpu "$cpu,wipe=3" "${PROPERTIES[@]}"
done

# The fast switch path relies on the top-of-stack pointer (TOS) falling at every return. On
# this CPU it does not, and the kernel must detect that.
selftests "this CPU has no fast switch path" --cpu skylake,empty-ret=stay,zero-call=skip \
	"settings_test -t switch_path" "${PROPERTIES[0]}"
is "the fast path is refused where TOS stays put" \
	"$(grep -c 'calls.fast.disturbed # SKIP' "$TAP_TMP/selftests")" 1
