#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool top: its figures from each source, and its screen in a real terminal.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
run "$LBRTOOL" top nginx
like "a bare name is not run as a command" "$status $err" '^2 .*give -p before a process'
run "$LBRTOOL" top --group colour
like "a wrong grouping is refused" "$status $err" '^2 .*path, process, cgroup or object'

relay "source lbr" "$LBRVM" --smp 2 -- "$GUEST" lbr terminal </dev/null
relay "source bpf" "$LBRVM" --smp 2 --kernel "$STOCK_KERNEL" --cpu none -- "$GUEST" bpf </dev/null
for source in lbr bpf; do
	is "$source: -n counts the rounds" "$(jq -s -c 'map(.source)' "$source.json")" \
		"[\"$source\",\"$source\"]"
	# shellcheck disable=SC2016 # a variable of jq's
	is "$source: two stuck threads count for twice each interval, and are waiting now" \
		"$(jq -c '.duration_ns as $all | .rows[] | select(.comm == "flock") |
			[.total_ns == 2 * $all, .waiting, .frames[0].function]' "$source.json" | xargs)" \
		'[true,2,flock] [true,2,flock]'
	is "$source: their longest wait grows by the interval" "$(jq -s 'map(.rows[] |
		select(.comm == "flock").max_ns) as [$first, $second] |
		$second - $first == .[1].duration_ns' "$source.json")" true
	is "$source: an idle server's sleep is left out, and counted" "$(tail -n 1 "$source.json" |
		jq -c '[.hidden_idle_ns > 0, any(.rows[]; .comm == "redis-server" and
			.state == "sleeping")]')" '[true,false]'
	like "$source: the text has a row for each process" "$(<"$source.text")" \
		' S [0-9]+ \(redis-server\) \(idle\): '
	like "$source: and a hostile name as text" "$(<"$source.text")" '\(\\x1b\[2J'
done
