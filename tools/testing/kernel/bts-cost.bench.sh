#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a million branches cost in mode bts, beside perf's BTS on the stock kernel.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source=tools/testing/kernel/cost.sh
. "$(dirname "$0")/cost.sh"

CPU=skylake,count-instructions=on
MILLION=1000000
# Subtracting a short run from a long one removes the cost of starting the program.
SHORT=10000
LONG=$((SHORT + MILLION))
PERF_DATA=/run/perf.data

# totals BRANCHES [WRAPPER...]: print what a run used, as "NAME NUMBER" lines.
totals() {
	local before after name

	before=$(lbrvm-counters --all)
	"${@:2}" ./branch-loop "$1" </dev/null >/dev/null
	after=$(lbrvm-counters --all)
	growth <<<"$before"$'\n'"$after"
	for name in pmis instructions; do
		echo "$name ${grown[$name]}"
	done
}

# measure [WRAPPER...]: print interrupts and instructions per million branches.
measure() {
	local runs

	# The first run only fills the page cache.
	totals "$SHORT" "$@" >/dev/null
	runs=$(totals "$SHORT" "$@" && totals "$LONG" "$@")
	growth <<<"$runs"
	echo "${grown[pmis]} ${grown[instructions]}"
}

armed() (
	echo bts >"/proc/$BASHPID/lbr_mode"
	exec "$@"
)

ours() {
	local off on seen

	off=$(measure)
	on=$(measure armed)
	coproc {
		echo bts >"/proc/$BASHPID/lbr_mode"
		exec ./branch-loop "$LONG"
	}
	read -r -u "${COPROC[0]}"
	until grep -q '^state:.S' "/proc/$COPROC_PID/lbr_stack"; do sleep 0.1; done
	seen=$(awk '$1 == "branches:" { print $2 }' "/proc/$COPROC_PID/lbr_stack")
	((seen >= LONG)) || die "the ring saw only $seen of $LONG branches"
	echo "off $off 0"
	echo "bts $on $(<"$SYSFS/stats/record_bytes")"
}

perfs() {
	local figures samples

	# The buffer holds the whole run, so that no sample is lost.
	figures=$(measure perf record -q -B -N -m 64M -o "$PERF_DATA" -e branches:u -c 1 --)
	samples=$(perf report --stats -i "$PERF_DATA" | awk '$1 == "SAMPLE" { print $3; exit }')
	((samples >= MILLION)) || die "perf kept only $samples of $LONG branches"
	echo "perf $figures $(($(stat -c %s "$PERF_DATA") * MILLION / samples))"
}

main() {
	local rows

	build_workload branch-loop
	rows=$(in_rig "$CPU" patched ours && in_rig "$CPU" stock perfs)
	echo "Per million branches of a two-instruction loop"
	awk '
	BEGIN {
		label["off"] = "not recorded"
		label["bts"] = "mode bts, ring of 4096"
		label["perf"] = "perf record -e branches:u -c 1"
		printf "%-32s %10s %13s %10s\n", "", "interrupts", "instructions", "bytes"
	}
	{
		printf "%-32s %10d %13d %10d\n", label[$1], $2, $3, $4
		instructions[$1] = $3
	}
	END { printf "ours/perf, in instructions: %.1f%%\n", 100 * instructions["bts"] / instructions["perf"] }
	' <<<"$rows"
}

start "$@"
