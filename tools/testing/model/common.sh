# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the model's suites: boot the stock kernel on a model, and judge what
# unpatched perf recorded there against known-loop.S.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

ROUNDS=1000000
SHORT_ROUNDS=2000
# One round's taken branches, oldest first.
ROUND='rounds>leaf leaf>jump jump>indirect_call indirect_call>leaf leaf>indirect_jump'
ROUND+=' indirect_jump>count again>rounds'

# assemble NAME ROUNDS [FLAG]
assemble() {
	compile "$1" known-loop.S -nostdlib -static -DROUNDS="$2" "${@:3}"
}

set_up() {
	cd "$TAP_TMP" || exit
	assemble loop "$ROUNDS"
	assemble loop32 "$ROUNDS" -m32
	assemble short-loop "$SHORT_ROUNDS"
	assemble long-loop 100000000
	compile msr-probe msr-probe.c -O1 -mno-red-zone
	compile patch-race patch-race.c -O1
}

# boot CPU DEPTH KERNEL-ARGUMENTS STEP...: sets $cpu and $depth for the checks.
boot() {
	cpu=$1 depth=$2
	rm -f ./*.data boot.log counts rings ./*-before ./*-after
	relay "$cpu: the guest" "$LBRVM" --kernel "$STOCK_KERNEL" --cpu "$cpu" --smp 2 \
		--append "msr.allow_writes=on $3" -- \
		"$HERE/model.guest.sh" "$cpu" "$depth" "${@:4}" </dev/null
}

# script RECORDING ARGUMENT...
script() {
	"$("$LBR_ROOT/scripts/cache-path" perf-stock)" script -f -i "$1.data" "${@:2}"
}

# by_label PROGRAM: turn each FROM/TO in hexadecimal into LABEL>LABEL.
by_label() {
	awk 'function label(address) {
		sub(/^(0x)?0*/, "", address)
		return address in names ? names[address] : address
	}
	NR == FNR { sub(/^0*/, "", $1); names[$1] = $3; next }
	{
		for (i = 1; i <= NF; i++) {
			split($i, ends, "/")
			$i = label(ends[1]) ">" label(ends[2])
		}
		print
	}' <(nm "$1") -
}

# stacks RECORDING PROGRAM: a line for each sample, with its oldest branch first.
stacks() {
	script "$1" --comms "$2" -F brstack | by_label "$2" |
		awk 'NF { for (i = NF; i > 1; i--) printf "%s ", $i; print $1 }'
}

# Drops the first and the last sample. The counter is inherited from the shell, so those two
# may fall outside the program's rounds.
in_rounds() {
	sed '1d; $d'
}

longest_line() {
	awk 'NF > most { most = NF } END { print most + 0 }'
}

growth() {
	echo $(($(<"$1-after") - $(<"$1-before")))
}

check_boot_log() {
	like "$cpu: the boot log says '$1'" "$(grep 'Performance Events' boot.log)" "$1"
}

check_counts() {
	local instructions=$((9 * ROUNDS + 25)) branches=$((8 * ROUNDS + 10)) user kernel both

	is "$cpu: instructions, branches and cycles of the known loop" \
		"$(grep -o '^[0-9]\+' counts | xargs)" "$instructions $branches $instructions"
	read -r user kernel both < <(grep -o '^[0-9]\+' rings | xargs)
	is "$cpu: the two rings add up" "$user $((kernel > 0)) $((user + kernel))" \
		"$instructions 1 $both"
}

# The stock kernel keeps the record over an exec, so the shell's calls follow _start.
check_calls() {
	local program chains

	for program in loop loop32; do
		chains=$(script calls --comms "$program" -F ip,sym |
			awk -v RS= '{ for (i = 2; i <= NF; i += 2) printf "%s ", $i; print "" }' | in_rounds |
			sed -E 's/^(leaf (rounds|indirect_call)|rounds) //; s/_start .*/_start/' | sort -u)
		is "$cpu: --call-graph lbr gives the true chain of $program" "$chains" \
			"inner middle outer _start"
	done
}

check_branches() {
	local truth="$ROUND $ROUND $ROUND $ROUND $ROUND $ROUND" program found

	for program in loop loop32; do
		found=$(stacks branches "$program" | in_rounds)
		all_like "$cpu: -b gives only true runs of branches in $program" \
			"$(awk -v truth="$truth" 'NF { print index(truth, $0) ? "true" : $0 }' <<<"$found")" \
			'^true$'
		is "$cpu: ... $depth deep" "$(longest_line <<<"$found")" "$depth"
	done

	# One branch in seven is an indirect call. If the driver did the filtering and not the
	# hardware, only a seventh of the entries would be left.
	found=$(stacks filtered loop)
	is "$cpu: the hardware filters by kind" \
		"$(tr ' ' '\n' <<<"$found" | sort -u) $(longest_line <<<"$found")" \
		"indirect_call>leaf $depth"

	found=$(stacks frozen loop)
	all_like "$cpu: a PMI freezes the LBR before its handler runs" \
		"$(awk '{ print $NF }' <<<"$found")" "^(${ROUND// /|})$"
	is "$cpu: ... and comes at each overflow" "$(wc -l <<<"$found")" $((8 * ROUNDS / 200003))
}

# check_trace WHAT RECORDING ARGUMENT...: every round is there, in order.
check_trace() {
	local found truth

	found=$(script "${@:2}" -F ip,addr | awk '{ print $1 "/" $NF }' | by_label short-loop |
		grep -x -F "${ROUND// /$'\n'}")
	truth=$(yes "$ROUND" | head -n "$SHORT_ROUNDS" | tr ' ' '\n' | head -n -1)
	check "$cpu: $1 gives every branch, in order" cmp <(echo "$found") <(echo "$truth")
}

check_bts() {
	check_trace "branches:u -c 1" bts
	check "$cpu: ... with an interrupt for each full buffer" \
		test "$(growth pmis)" -ge 1 -a "$(growth pmis)" -le 6
}

check_intel_bts() {
	check_trace intel_bts//u intel-bts --itrace=b
}
