#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tests follow the layout that the manual describes, and its tables list them all.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
. "$LBR_ROOT/scripts/lib/select.sh"

MANUAL=$LBR_ROOT/Documentation/lbr-stack/testing.rst
# Users' scripts may pass these to ONLY=, so they must stay.
RELEASED_SUITES=(build demo fuzz-seeds history-{cores,run,traces} install launcher lbrtool-unit
	model model-options perf-{blocked-time,inject-crafted} recipes record
	record-{bpf-lbr,bpf-stock,services} report-formats runner
	selftests-{models,options,skylake,suspend,trace} series show-{hangs,lbr,symbols,unwind}
	stress upstream)
RELEASED_BENCHMARKS=({bts,offcpu,sample,switch}-cost report show)

# on_disk SUFFIX: an AREA/NAME line for each such script, wherever it is.
on_disk() {
	find . -name "*.$1" -printf '%P\n' | sed "s/\.$1\$//" | sort
}

# in_manual TITLE: an AREA/NAME line for each row of the table in that section.
in_manual() {
	awk -F '`+' -v title="$1" '/^=+$/ { section = previous } { previous = $0 }
		section == title && /^``[^`]+`` +``/ { print $2 "/" $4 }' "$MANUAL" | sort
}

cd "$LBR_ROOT/tools/testing" || exit 1
is "the manual's table has each suite" "$(in_manual "The suites")" "$(on_disk test.sh)"
is "and each benchmark" "$(in_manual "The benchmarks")" "$(on_disk bench.sh)"
check "each released suite keeps its name" select_scripts . test.sh "${RELEASED_SUITES[@]}"
check "so does each released benchmark" select_scripts . bench.sh "${RELEASED_BENCHMARKS[@]}"
check "the released scripts keep their paths" \
	test -x lbrvm/lbrvm -a -x run-selftests -a -f selftests/lbr_stack/Makefile
unlike "each suite, guest half and benchmark is executable" \
	"$(stat -c '%A %n' ./*/*.{test,guest,bench}.sh)" '^...-'
is "test programs are in programs/, or belong to the demo, the rig, the kselftests or a workload" \
	"$(find . -name '*.[cS]' -o -name '*.cc' | cut -d / -f 2 | sort -u | xargs)" \
	"demo lbrvm programs selftests stacks"
