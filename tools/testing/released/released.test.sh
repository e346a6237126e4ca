#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The two promises: what a release stored still opens, and what it printed is still printed.
#
# Each release-*/ has inputs.tar.xz, from make-inputs, and outputs/, which that release's
# lbrtool printed. JSON may gain keys; all else must be equal. To save the outputs of a new
# release, run this with LBR_TEST_SAVE=1. Edit an old one only to correct a wrong result,
# or text that is meant for people.
# shellcheck source=tools/testing/lib/processes.sh
. "$(dirname "$0")/../lib/processes.sh"

build_lbrtool
unset DEBUGINFOD_URLS LBRTOOL_DEBUG_DIR

# only_saved_keys SAVED: the JSON of the input, without the keys that the file SAVED lacks.
only_saved_keys() {
	jq -c --slurpfile saved "$1" 'def like($old):
		if [type, ($old | type)] == ["object", "object"] then
			with_entries(.key as $key | select($old | has($key)) | .value |= like($old[$key]))
		elif [type, ($old | type)] == ["array", "array"] then
			[range(length) as $i | .[$i] | like($old[$i])]
		else . end; like($saved[0])'
}

# A page's spans come in the order of a hash table, and the page sorts them as it loads.
sort_spans() {
	jq -c 'if type == "object" and has("spans") then .spans |= sort else . end'
}

# expect NAME COMMAND...: COMMAND succeeds, and prints what outputs/NAME holds.
expect() {
	local saved=$release/outputs/$1 what="${release##*/}: $1"

	if ! (set -o pipefail && "${@:2}") >output 2>&1 || [[ ! -s output ]]; then
		not_ok "$what" "failed: ${*:2}" "$(<output)"
	elif [[ ${LBR_TEST_SAVE-} ]]; then
		check "$what is saved" install -D -m 644 output "$saved"
	elif [[ $1 == *.json ]]; then
		is "$what" "$(only_saved_keys "$saved" <output | sort_spans)" \
			"$(sort_spans <"$saved")"
	else
		check "$what" diff -u "$saved" output
	fi
}

# Text has gained a word on idle paths, and the wakers behind the first.
released_text() {
	sed -E 's/ \(idle\)$//; /^ {6}(which was itself waiting|until woken by) |^ {12}/d'
}

# report FORMAT ARG...: the part of a report that is the same everywhere.
report() {
	local command=("$LBRTOOL" report --format "$@")

	case $1 in
	text) "${command[@]}" --top 0 --idle show | released_text ;;
	# The page's code may change; its data may not.
	html) "${command[@]}" 2>errors | sed -n 's/.*<script type="application.json" id="data">//p' ;;
	# A trace has gained arrows, whose events have a category of their own.
	trace) "${command[@]}" 2>errors | jq -c 'del(.traceEvents[] | select(.cat == "wakeup"))' ;;
	pprof) "${command[@]}" 2>errors | gzip -d | od -A n -v -w32 -t x1 | tr -d ' ' ;;
	*) "${command[@]}" 2>errors ;;
	esac
}

# expect_reports FILE FORMAT...
expect_reports() {
	local format suffix

	for format in "${@:2}"; do
		[[ $format == html || $format == trace ]] && suffix=$format.json || suffix=$format
		expect "${1%.*}.$suffix" report "$format" "$1"
	done
}

# The recorded path does not exist, so names come from perf's cache, by build id.
unpack() {
	local program id

	must tar --extract --file "$release/inputs.tar.xz"
	for program in app app-32; do
		id=$(eu-readelf -n "$program" | sed -n 's/.*Build ID: //p')
		must install -D "$program" ".debug/.build-id/${id:0:2}/${id:2}/elf"
	done
	export HOME=$PWD
}

check_reports() {
	local file format

	for file in lbr*.data bpf-*.data perf-{lbr,injected,chains}.data; do
		expect_reports "$file" text json folded
	done
	expect_reports lbr.data trace html pprof
	expect_reports bpf-copies.data trace html
	expect_reports perf-lbr.data branches
	expect lbr-options.text report text --kernel --no-lines --state S lbr.data
	expect lbr-pipe.folded report folded - <lbr-pipe.data
	for format in text json folded; do
		expect "diff.$format" report "$format" --diff lbr-pipe.data lbr.data
	done
	for file in *.core perf-{branches,bts}.data; do
		expect_reports "$file" text json folded branches
	done
	expect_reports jump.core html
	expect_reports wild-branches.core html
}

# Ids, times, and the kernel's frames differ from run to run. Ids become 9000001 and on.
show() {
	local before='hreads? +|process |waits for |\), |"(pid|tid|owner)":|"deadlock":\[([0-9]+,)?'
	local id rank=0 renumber=()

	for id in $(cat "/proc/$pid/task/$pid/children" && ls -U "/proc/$pid/task"); do
		renumber+=(-e "s/($before)$id\b/\1$((9000000 + ++rank))/g")
	done
	"$LBRTOOL" show --source unwind --observe 0 "$@" "$pid" 2>errors |
		sed -E -e "s,$PWD,,g" -e 's/pipe:\[[0-9]+\]/pipe:[1]/g' "${renumber[@]}" \
			-e '/^  kernel /d' -e 's/(sleeping|deadlocked) for .*/\1/'
}

show_json() {
	show --json | jq -c '.threads[] |= (del(.blocked_ns) | .kernel_frames = [] |
		.wait.args |= length)'
}

# The status is 0 only if the options before --help were accepted.
accepts() {
	local line

	while read -r -a line; do
		"$LBRTOOL" "${line[@]}" --help >/dev/null || return
		echo "${line[*]}"
	done <"$release/options"
}

status_keys() {
	"$LBRTOOL" status --json | jq -c 'map_values(if type == "array" then . else null end) |
		.checks |= (map({(.topic): map_values(null)}) | add) | .armed = []'
}

is_deadlocked() {
	[[ $(show) == Deadlock:* ]]
}

check_commands() {
	must mkfifo fifo
	start_blocked ./app hang
	must wait_until 60 is_deadlocked
	expect show.text show
	expect show.json show_json
	stop_started
	expect status.json status_keys
	is "${release##*/}: every option is accepted" "$(accepts)" "$(<"$release/options")"
}

for release in "$HERE"/release-*; do
	must mkdir "$TAP_TMP/${release##*/}"
	cd -P "$TAP_TMP/${release##*/}" || exit
	unpack
	check_reports
	check_commands
done
