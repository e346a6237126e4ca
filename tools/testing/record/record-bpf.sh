# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the record-bpf suites share.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/tap.sh"

programs=$TAP_TMP/programs
build_lbrtool
mkdir "$programs" && cd "$programs" || exit 1
build_programs two-waits odd-waits
compile odd-waits-bare odd-waits.c "${NO_UNWIND_TABLES[@]}"

# play KERNEL CPU SCENE...: moves to the directory with the results, and sets $on.
play() {
	on="$1 kernel, CPU $2"
	mkdir "$TAP_TMP/$1-$2" && cd "$TAP_TMP/$1-$2" || exit 1
	must "$LBRVM" --kernel "$1" --cpu "$2" --smp "${SMP:-1}" -- \
		"$HERE/record-bpf.guest.sh" "$programs" "${@:3}" </dev/null
}

# paths SCENE: a line for each, as "STATE COUNT NANOSECONDS SOURCES FLAGS,.. OUTER;..;INNER".
paths() {
	[[ -e $1.paths ]] || "$LBRTOOL" report --format json --no-lines "$1.data" 2>/dev/null |
		jq -r '.paths[] | [.state, .count, .total_ns, (.sources | join("+")),
			(.flags | join(",") | if . == "" then "-" else . end),
			(.frames | reverse | map(.function // "?") | join(";"))] | join(" ")' >"$1.paths"
	cat "$1.paths"
}

# sum SCENE count|ns REGEX: over the paths that match.
sum() {
	paths "$1" | grep -E -e "$3" |
		awk -v what="$2" '{ n += what == "count" ? $2 : $3 } END { printf "%.0f\n", n }'
}

# check_wait FUNCTION MILLISECONDS: within the bounds that the program measured. Its lower
# one may include a wait for a page of the host's, so what it asked for caps that.
check_wait() {
	local most least asked=$(($2 * 1000000)) recorded

	read -r _ most least < <(grep "^$1 " two_waits.out)
	recorded=$(sum two_waits ns "^sleeping .* _start;.*;main;$1;nap;")
	diag "$1: $recorded ns recorded, $least to $most ns measured"
	between "$on: $1 has its time" "$recorded" \
		$(((least < asked ? least : asked) * 9 / 10)) "$most"
}

# check_two_waits SOURCE
check_two_waits() {
	check_wait long_wait 900
	check_wait short_wait 300
	unlike "$on: spinning is not sleeping" "$(paths two_waits)" '^sleeping .*;spin'
	like "$on: the stacks come from $1" "$(paths two_waits)" "^sleeping 3 [0-9]+ $1 .*;long_wait;"
}

# check_twins SCENE WHAT
check_twins() {
	local chain='_start;.*;main;twins;%s;nap_below;nap;nanosleep;clock_nanosleep$'

	is "$on: $2" "$(sum "$1" count " ${chain/\%s/left}") $(sum "$1" count " ${chain/\%s/right}")" \
		"150 50"
}

check_summed() {
	like "$on: blocks are summed in the kernel" "$(paths "$1")" ' summed .*;twins;left;'
}

# check_deep SCENE WHAT [COUNT]
check_deep() {
	is "$on: $2" "$(sum "$1" count ' - _start;.*;main;deep;(descend;){200}nap;')" "${3:-1}"
}
