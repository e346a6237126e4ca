#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool record --keep: what makes it save, and what a save holds.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

# saves: the recordings in the folder $name, oldest first.
saves() {
	compgen -G "$name/lbrtool.data.2*[0-9]" | sort
}

check_stall() {
	like "$name: a stall of a loaded redis is saved" "$(<"$name/log")" \
		'saved the last .* \(redis-server\) was blocked for .* debugCommand'
	is "$name: the report names it first" \
		"$("$LBRTOOL" report -f json --idle hide "$(saves | tail -n 1)" 2>/dev/null |
			jq '.paths[0].frames | any(.function == "debugCommand")')" true
	between "$name: the save holds the load before it" \
		"$(paths "$(saves | tail -n 1)" 'under("aeMain") | map(.count) | add')" 200 100000000
}

check_idle() {
	is "$name: an idle server is saved only on request" \
		"$(grep -c 'saved the last.*SIGUSR1' "$name/log") $(tail -n 1 "$name/log")" \
		'2 lbrtool: made 2 saves'
	is "$name: a save has the length that is kept, and names from before it" \
		"$(paths "$(saves)" '[.duration_ns, (under("aeMain") | length > 0)] | join(" ")')" \
		'2000000000 true'
	is "$name: beyond the limit only the newest save stays, and so do other files" \
		"$(cd "$name" && echo lbrtool.*)" \
		"lbrtool.data $(basename "$(saves)") $(basename "$(saves)").txt lbrtool.data.old"
}

# seconds_of SAVE
seconds_of() {
	date -u +%s -d "$(sed -E 's/.*\.([0-9]+)-(..)(..)(..)/\1 \2:\3:\4/' <<<"$1")"
}

check_lock() {
	local files

	mapfile -t files < <(saves)
	is "$name: each stall is saved once" "${#files[@]}" 2
	is "$name: while the thread is still stuck" "$(paths "${files[0]}" \
		'under("flock") | any(.flags | index("blocked-at-end"))')" true
	like "$name: with the cause, as why finds it" "$(<"${files[0]}.txt")" \
		"^Cause: $(<"$name/holder") \(sleep\) sleeps"
	# A name is chosen after the trial, which takes the first worker as long as the second.
	between "$name: the second save waits for the gap" \
		$(($(seconds_of "${files[1]}") - $(seconds_of "${files[0]}"))) 5 200
}

# refuses WHAT REGEX OPTION...
refuses() {
	run "$LBRTOOL" record -a "${@:3}"
	like "$1 is refused" "$status $err" "^[12] .*$2"
}

build_lbrtool
cd "$TAP_TMP" || exit 1
refuses "--save-on alone" "need --keep" --save-on 1s
refuses "a stall that would not fit" "longer than --save-on" --keep 1s --save-on 2s
refuses "a stream" "a file for each save" --keep 1s -o -
refuses "a device" "a file for each save" --keep 1s -o /dev/null
refuses "a missing folder" "cannot create missing/" --keep 1s -o missing/
refuses "a size with no number" "such as 500M" --keep 1s --save-limit big

relay "source lbr" "$LBRVM" --smp 2 -- "$GUEST" lbr stall idle lock </dev/null
relay "source bpf" "$LBRVM" --smp 2 --kernel "$STOCK_KERNEL" --cpu none -- "$GUEST" bpf stall idle lock \
	</dev/null
for name in {lbr,bpf}-{stall,idle,lock}; do
	"check_${name#*-}"
done
