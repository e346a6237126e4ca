#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The frames of language runtimes in recordings, which are made in the rig and read outside it.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"
. "$LBR_ROOT/tools/testing/lib/report.sh"

# report FILE FORMAT
report() {
	"$LBRTOOL" report --no-lines --idle show --format "$2" -o - "$1" 2>/dev/null
}

build_lbrtool
cd "$TAP_TMP" || exit 1
build_go server server.go go
[[ ${LBR_TEST_LONG-} != 1 ]] || build_java
relay "recording in the rig" "$LBRVM" --smp 1 --timeout 900 -- \
	env LBR_TEST_LONG="${LBR_TEST_LONG-}" "$GUEST" </dev/null

for source in lbr bpf; do
	# On a loaded host a step may go unread. But none may be named twice, or out of turn.
	steps=$(report $source.data trace | jq -r '[.traceEvents[] | select(.ph == "X")] |
		sort_by(.ts)[] | tojson | scan(";step([0-9]);")[0]' | tr -d '\n')
	like "$source: each long block of Python has its own function" "$steps" '^0?1?2?3?4?5?$'
	like "$source: also once its native stack is a known one" "$steps" '[2-5]'
	all_like "$source: with files and lines, among the native frames" "$(paths $source.data "
		under(\"nap\")[] | select(any(.frames[]; .source_file == \"step.py\")) |
		[.frames[] | select(.runtime or .function == \"_start\") |
			\"\(.function):\(.line)\"] | join(\" \")")" \
		'^nap:8 step[0-5]:1 <module>:2 <module>:12 _start:null$'
	turns=$(paths turns-$source.data 'under("clock_nanosleep")[] |
		"\(.count) " + ([.frames[] | select(.runtime) | "\(.function):\(.line)"][:2] | join(" "))' |
		awk '{ count = $1; $1 = ""; sum[$0] += count } END { for (at in sum) print sum[at] at }')
	all_like "$source: each short block of Python has its own function and line" "$turns" \
		'^[0-9]+ (even:8 take_turns:17|odd:12 take_turns:18|<module>:(22|27))$'
	# On a loaded host, a timer may expire before the thread has blocked.
	between "$source: in both functions" "$(grep -c -E '^(2[1-9]|3[0-9]|40) (even|odd)' <<<"$turns")" 2 2
	is "$source: each block of a stripped Go program has its functions" "$(paths go-$source.data '
		[under("syscall.Nanosleep")[] | select(names | test("main.main;main.naps;")).count] |
		add >= 20')" true
done

is "Python's lock is not taken for idleness, and its queue is" "$(paths contend.data '
	[under("checkout"), under("consume") | map(select(names | test("PyThread_acquire_lock"))) |
		max_by(.total_ns).idle] | @text')" '[false,true]'

for format in text folded json trace html; do
	like "format $format has the names" "$(report lbr.data $format)" 'step[0-5]'
done
like "format pprof has the names" "$(report lbr.data pprof | gzip -d | tr -d '\0')" 'step[0-5]'
is "--native leaves them out" "$(paths native.data '[.paths[].frames[]] |
	[any(.function == "_start"), any(.runtime)] | @text')" '[true,false]'

if [[ ${LBR_TEST_LONG-} == 1 ]]; then
	is "Node's frames are those of Error.stack" "$(paths jits.data "under(\"hang\")[] |
		{runtime_frames: [.frames[] | select(.runtime == \"node\")]} |
		select(.runtime_frames[0]) | $CHAIN")" "$(head -n 1 node.log)"
	like "Java's frames are there" "$(report jits.data folded)" \
		'Server.Worker.run;.*(;Server.descend){11};Server.hang;'
else
	skip "Node and Java in recordings" "only with LBR_TEST_LONG=1"
fi
