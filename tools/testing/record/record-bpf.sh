# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the record-bpf suites share.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"
. "$LBR_ROOT/tools/testing/lib/waits.sh"

programs=$TAP_TMP/programs
build_lbrtool
mkdir "$programs" && cd "$programs" || exit 1
build_programs two-waits odd-waits
compile odd-waits-bare odd-waits.c "${NO_UNWIND_TABLES[@]}"

# play KERNEL CPU SCENE...: runs the scenes of the guest half in one boot, moves to the
# directory with their results, and sets $on. Only the scenes named refuse_* may fail.
play() {
	on="$1 kernel, CPU $2"
	cd "$(mktemp -d -p "$TAP_TMP")" || exit 1
	if ! "$LBRVM" --kernel "$1" --cpu "$2" --smp "${SMP:-1}" -- \
		"$HERE/record-bpf.guest.sh" "$programs" "${@:3}" </dev/null; then
		not_ok "$on: the guest plays every scene" "$(tail ./*.out ./*.err)"
		exit 1
	fi
	all_like "$on: the scenes succeed" "$(grep -H '^status ' ./*.err)" '^\./refuse_|:status 0$'
}

# paths SCENE: prints each call path of the recording as "STATE COUNT NANOSECONDS SOURCES
# FLAGS,.. OUTER;..;INNER".
paths() {
	[[ -e $1.paths ]] || "$LBRTOOL" report --format json --no-lines "$1.data" 2>/dev/null |
		jq -r '.paths[] | [.state, .count, .total_ns, (.sources | join("+")),
			(.flags | join(",") | if . == "" then "-" else . end),
			(.frames | reverse | map(.function // "?") | join(";"))] | join(" ")' >"$1.paths"
	cat "$1.paths"
}

# sum SCENE count|ns REGEX: adds up that column over the paths that match.
sum() {
	paths "$1" | grep -E -e "$3" |
		awk -v what="$2" '{ n += what == "count" ? $2 : $3 } END { printf "%.0f\n", n }'
}

# check_two_waits SOURCE
check_two_waits() {
	local wait

	for wait in long_wait short_wait; do
		check_time "$on: $wait has its time" \
			"$(sum two_waits ns "^sleeping .* _start;.*;main;$wait;nap;")" two_waits.out $wait
	done
	unlike "$on: spinning is not sleeping" "$(paths two_waits)" '^sleeping .*;spin'
	like "$on: the stacks come from $1" "$(paths two_waits)" "^sleeping 3 [0-9]+ $1 .*;long_wait;"
}

# check_twins SCENE WHAT
check_twins() {
	local chain='_start;.*;main;twins;%s;nap_below;nap;nanosleep;clock_nanosleep$'

	is "$on: $2" "$(sum "$1" count " ${chain/\%s/left}") $(sum "$1" count " ${chain/\%s/right}")" \
		"150 50"
}

# check_kernel_frames SCENE FUNCTION
check_kernel_frames() {
	all_like "$on: each sleep of $1 has its kernel frames" \
		"$("$LBRTOOL" report -k -f folded --no-lines --state S --grep "^$2\$" "$1.data" \
			2>/dev/null | grep ';nap;')" ';clock_nanosleep;entry_SYSCALL.*;do_nanosleep;schedule;'
}

check_summed() {
	like "$on: blocks are summed in the kernel" "$(paths "$1")" ' summed .*;twins;left;'
}

# check_deep SCENE WHAT [COUNT]
check_deep() {
	is "$on: $2" "$(sum "$1" count ' - _start;.*;main;deep;(descend;){200}nap;')" "${3:-1}"
}
