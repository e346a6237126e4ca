#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# report on real programs: what it ranks first, its filters, its wakers, and its page.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"
# shellcheck source=tools/testing/stacks/workloads.sh
. "$LBR_ROOT/tools/testing/stacks/workloads.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
must make_database
build_programs hand-over
relay "recording in the rig" "$LBRVM" --timeout 900 -- "$GUEST" </dev/null

report() {
	"$LBRTOOL" report --no-lines "$@" 2>/dev/null
}

# A backend waits for the transaction that holds the row, or for its turn to wait for that.
row_lock='XactLockTableWait|LockTuple'
text=$("$LBRTOOL" report hot-row.data 2>/dev/null)
first=$(sed -n '/^#1 /,/^$/p' <<<"$text")
like "pgbench on one row: the row lock is the first path" "$first" "^ {6}($row_lock) "
like "its waker is a backend" "$(grep -m 1 'woken' <<<"$first")" 'by postgres'
like "that releases a lock" "$first" '^ {10}(ProcLockWakeup|LockRelease|LockReleaseAll) '
like "text says what it hides" "$text" '^  not counted: .* idle paths; see --idle show'
unlike "the server's idle processes are hidden" "$text" '^ {6}(Checkpointer|AutoVacLauncher)Main '
like "and --idle show has them" "$(report --idle show --top 0 hot-row.data)" '^ {6}CheckpointerMain '
is "a wait for the client's next query is idle, and one for a lock is not" "$(paths hot-row.data '
	[(under("pq_getbyte") | max_by(.total_ns).idle), (under("ProcSleep") | any(.idle))] | @text')" \
	'[true,false]'
is "a query over loopback is woken by its sender, in send()" "$(paths hot-row.data '
	under("pq_getbyte") | max_by(.count).wakers | max_by(.count) |
	"\(.interrupt) \(.comm) \(names | test("PQsendQuery.*send$"))"')" 'false pgbench true'
is "a backend that is stuck throughout is at work, and the holder of its row is idle" \
	"$(paths stuck.data '[under("XactLockTableWait"), under("pq_getbyte") |
		max_by(.total_ns).idle] | @text')" \
	'[false,true]'

is "a pipeline's last stage is followed back to the timer of its first" "$(paths pipeline.data '
	[.paths[] | select(.comm == "sed" and .state == "sleeping")] | max_by(.count).wakers[0] |
	[.comm, .chain[].woken_by.comm // "interrupt"] | join(" ")')" 'tr cat bash'
like "and text prints the steps" "$(report --idle show --comm sed pipeline.data)" \
	'^      until woken by cat'
must "$LBRTOOL" report -f trace -o pipeline.json pipeline.data
is "each wake-up by a thread has an arrow, from a slice of the waker into the block" "$(jq '
	.traceEvents as $all | [$all[] | select(.args.waker_tid > 0)] as $blocks |
	[$all[] | select(.ph == "s" or .ph == "f")] | group_by(.id) |
	length > 20 and length == ($blocks | length) and all(.[0] as $from | .[1] as $to |
		any($all[]; .ph == "X" and .tid == $from.tid and .ts == $from.ts) and
		any($blocks[]; .tid == $to.tid and .args.waker_tid == $from.tid and
			.ts <= $to.ts and $to.ts <= .ts + .dur + 0.001))' pipeline.json)" true

# blocks FORMAT OPTION...: how many blocks of disk.data the report has.
blocks() {
	case $1 in
	text) report -f "$@" disk.data | sed -n '1s/.* in \([0-9]*\) block.*/\1/p' ;;
	json) report -f "$@" disk.data | jq .count ;;
	trace) report -f "$@" - <disk.data | jq '[.traceEvents[] | select(.args.stack and
		.cat != "wakeup")] | length' ;;
	html) report -f "$@" disk.data | sed -n 's/.*application.json" id="data">//p' |
		jq '[.spans[][5]] | add' ;;
	pprof) report -f "$@" disk.data | gunzip | protoc --decode perftools.profiles.Profile \
		-I /usr/share/gocode/src/github.com/google/pprof/proto profile.proto |
		awk '$1 == "value:" && ++values % 2 { sum += $2 } END { print sum }' ;;
	esac
}

# filters JQ-CONDITION OPTION...: each format has the blocks of the paths that meet it.
filters() {
	local wanted format

	wanted=$(paths disk.data "[.paths[] | select($1) | .count] | add")
	between "'${*:2}' leaves some blocks out" "$wanted" 1 $(($(paths disk.data .count) - 1))
	for format in text json trace html pprof; do
		is "and $format has the others" "$(blocks $format --idle show "${@:2}")" "$wanted"
	done
	between "as has folded" "$(report -f folded "${@:2}" disk.data | awk '{ sum += $NF } END { print sum }')" \
		$(($(paths disk.data "[.paths[] | select($1) | .total_ns] | add / 1000 | floor") - 50)) \
		$(($(paths disk.data "[.paths[] | select($1) | .total_ns] | add / 1000 | floor") + 50))
}

filters '.comm == "dd"' --comm dd
filters '.comm == "hand-over" or .comm == "producer"' \
	--pid "$(paths disk.data 'first(.paths[] | select(.comm == "hand-over")).tids[0]')"
filters '.comm == "dd" and (names | test(";(fsync|write)(;|$)"))' --comm 'd?' --grep '^(fsync|write)$'
filters '.idle | not' --idle hide
is "only text leaves idle paths out unasked" "$(blocks json) $(blocks trace) $(blocks text)" \
	"$(blocks json --idle show) $(blocks json --idle show) $(blocks json --idle hide)"
run "$LBRTOOL" report --grep fsync-idler disk.data
like "a filter that nothing passes says so" "$status $err" '^0 .*none of the [0-9]+ blocks'
for options in "--grep (" "--pid x" "--idle maybe" "--comm="; do
	# shellcheck disable=SC2086 # several words
	run "$LBRTOOL" report $options disk.data
	is "report $options is bad usage" "$status" 2
done

must "$LBRTOOL" report -f html -o disk.html disk.data
must "$LBRTOOL" report -f trace -o disk.json disk.data
relay "the page in Chromium" timeout 600 node "$HERE/page-use.js" disk.html disk.json
