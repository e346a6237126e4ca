#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The call chains that our perf and unpatched perf show for sched_switch on the patched kernel.

# shellcheck source=tools/testing/perf/common.sh
. "$(dirname "$0")/common.sh"

# The calls of deep-switches that are not descend(): three that lead to main(), exchange(), read().
OTHER_CALLS=5
HARDWARE_DEPTH=32
START='_start __libc_start_main[^ ]* [^ ]+ main'
READ='[_A-Za-z]*read'

cd "$TAP_TMP" || exit 1
build_programs deep-switches stack-shapes
must "$LBRVM" --cpu skylake -- "$GUEST" </dev/null
export HOME=$TAP_TMP

# chains PERF FILE: the user functions of each sleep, outermost first. Address 0 without a name
# is printed as 0. Preemptions are left out, because their stacks may be short.
chains() {
	"$1" script -i "$2" -F trace:trace,ip,sym | awk -v RS= -F '\n' '$1 ~ /[= ]S ==> / {
		chain = ""
		for (i = 2; i <= NF; i++) {
			if (split($i, word, " ") && word[1] !~ /^ffff/)
				chain = (word[1] word[2] == "0[unknown]" ? 0 : word[2]) " " chain
		}
		print substr(chain, 1, length(chain) - 1)
	}'
}

# exchanges PERF FILE: the chains of the samples that were taken below exchange() and read().
exchanges() {
	local leaves=1

	[[ $1 != "$stock" ]] || leaves=$stock_leaves
	chains "$@" | grep -E "exchange( [^ ]*read[^ ]*){$leaves}\$"
}

# whole DEPTH: a pattern for the true chain of "deep-switches DEPTH".
whole() {
	echo "^$START( descend){$(($1 - OTHER_CALLS))} exchange $READ\$"
}

# check_chains WHAT NAME REGEX: in NAME.data, before and after perf inject -s.
check_chains() {
	all_like "$1" "$(exchanges "$patched" "$2.data")" "$3"
	must "$patched" inject -s -i "$2.data" -o "$2-injected.data"
	all_like "... also after perf inject -s" "$(exchanges "$patched" "$2-injected.data")" "$3"
}

check_chains "a whole stack has no mark, and its leaf is no PLT stub" patched-shallow "$(whole 10)"
check_chains "a stack is not cut at the hardware's depth" patched-deep "$(whole 100)"
check_chains "a process that was running before perf has whole stacks" late "$(whole 100)"
check_chains "a stack deeper than max_frames starts from [truncated]" too-deep \
	"^\[truncated\]( descend){127} exchange $READ\$"
check_chains "so does one beyond perf_event_max_stack" usual-limit \
	"^\[truncated\]( descend){125,127} exchange $READ\$"
check_chains "so does one that fills a sample" full-sample \
	"^\[truncated\]( descend){254} exchange $READ\$"
all_like "and a coroutine's" "$(chains "$patched" coroutine.data | tail -n 1)" \
	"^\[truncated\] ([^ ]+ )?coroutine middle leaf $READ\$"
for name in busy other-mode; do
	all_like "without a call stack, a sample has only its leaf ($name)" \
		"$(chains "$patched" $name.data | grep -E " $READ\$" | tail -n 10)" \
		"^\[truncated\] $READ\$"
done

# report ORDER FILE: perf report's folded stacks that hold exchange() and read().
report() {
	"$patched" report -q -i "$2" --no-children --sort comm -g "folded,0,$1,function,count" |
		grep -E 'read[^;]*;exchange;|;exchange;[^;]*read'
}

all_like "perf report starts a short stack from [truncated]" \
	"$(report caller too-deep-injected.data)" '^[0-9]+ \[truncated\];descend;'
all_like "or ends it there, with the callee first" \
	"$(report callee too-deep-injected.data)" ';descend;\[truncated\]$'
all_like "and starts a whole one from _start" \
	"$(report caller patched-deep-injected.data)" '^[0-9]+ _start;'
like "its table gives the share of short stacks" \
	"$("$patched" report -q -i too-deep-injected.data --sort symbol -g none)" '%.* \[truncated\]'

all_like "unpatched perf records and shows a stack that the hardware holds" \
	"$(exchanges "$stock" stock-shallow.data)" "^$START( descend){5} exchange( [^ ]+){$stock_leaves}\$"
cut_short="( descend){$((HARDWARE_DEPTH - 2))} exchange"
all_like "it cuts a deeper one, which then starts from address 0" \
	"$(exchanges "$stock" stock-deep.data)" "^0$cut_short( [^ ]+){$stock_leaves}\$"
check_chains "our perf shows that as [truncated]" stock-deep "^\[truncated\]$cut_short $READ\$"
all_like "unpatched perf shows all of a deep stack that ours recorded" \
	"$(exchanges "$stock" patched-deep-injected.data)" "^$START( descend){95} exchange( [^ ]+){$stock_leaves}\$"
all_like "beside a counter's samples, our perf keeps to the depth that --stitch-lbr has room for" \
	"$(exchanges "$patched" mixed.data)" "^\[truncated\]$cut_short $READ\$"
for name in stock-deep too-deep mixed; do
	check "unpatched perf's --stitch-lbr copes with $name.data" "$stock" report -i $name.data --stitch-lbr
	check "so does ours" "$patched" report -i $name.data --stitch-lbr
done
