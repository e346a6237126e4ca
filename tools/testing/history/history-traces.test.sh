#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool report on the LBR and BTS recordings of stock perf, and on files from real machines.

# shellcheck source=tools/testing/history/common.sh
. "$(dirname "$0")/common.sh"

set_up
must "$LBRVM" --kernel "$STOCK_KERNEL" --smp 1 -- "$GUEST" </dev/null

for file in samples bare-samples aux; do
	is "$file: the call tree is the program's, with its loops folded" \
		"$(query $file.data '
			def show: (.function // "") + "*\(.repeat)" +
				  (.calls | if length > 0 then "(" + (map(show) | join(" ")) + ")"
					    else "" end);
			.history + " " + (.threads[0].call_tree | .. | objects |
					  select(.function == "main") | .calls[0] | show)')" \
		'bts round_of_work*20(*30(produce*1 consume*1))'
	is "$file: the histogram counts each call" \
		"$(query $file.data '.hot_functions[] | select(.function == "consume") |
			"\(.calls) \(.branches)"')" '600 600'
	like "$file: folded" "$("$LBRTOOL" report -f folded $file.data 2>&1)" \
		'^calls;.*;main;round_of_work;produce 600$'
done
like "samples without targets get a warning" "$("$LBRTOOL" report bare-samples.data 2>&1)" \
	'targets are estimates; add -d'
like "--format branches" "$("$LBRTOOL" report -f branches aux.data | cut -c 1-200)" \
	'^(0x[0-9a-f]+/0x[0-9a-f]+ ){3}'
like "text has the hot branches" "$("$LBRTOOL" report --top 0 aux.data 2>&1)" \
	'^ +600 .* call +round_of_work\+0x[0-9a-f]+ -> produce$'
is "-b: each sample is a stretch of its own" \
	"$(query lbr.data '[.history, ([.threads[0].branches[] | select(.after_gap)] | length + 1)] |
		join(" ")')" "lbr $("$LBRTOOL" report -f branches lbr.data | wc -l)"
like "-b: with its calls" "$("$LBRTOOL" report -f folded lbr.data)" '^calls;.*round_of_work;consume '
test_page trace aux.data

if [[ -d $REAL_FILES ]]; then
	refuses "real Intel PT says what it lacks" "$REAL_FILES/perf.data.intel_pt-4.14" \
		'for lack of: the recorded build of /lib64/ld-2.23.so.*kernel'
	is "real Skylake LBR: every branch is in the history" \
		"$(query "$REAL_FILES/perf.data.branch-4.14" '[.hot_branches[].count] | add')" \
		"$("$LBRTOOL" report -f branches "$REAL_FILES/perf.data.branch-4.14" | tr ' ' '\n' |
			grep -c -v '^0x0/0x0$')"
else
	skip "files from real machines" "there is no ../shared/perf-data"
fi
