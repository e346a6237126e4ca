# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The checks that suites use, on the host and in the guest. Each prints a line of TAP.
# A check that fails does not end the suite; it makes the exit status 1.

# A suite may reach this file through two libraries.
[[ ! ${TAP_TMP-} ]] || return 0

# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"

export LBRVM=$LBR_ROOT/tools/testing/lbrvm/lbrvm
export LBRTOOL=${LBR_TEST_TOOL:-$LBR_ROOT/tools/lbrtool/lbrtool}
# The folder of the running script, and the guest half of the running suite.
HERE=$(dirname "$(realpath "$0")")
# shellcheck disable=SC2034 # for the suites
GUEST=$HERE/$(basename "$0" .test.sh).guest.sh
# Public recordings from real CPUs. They are not in the repository.
# shellcheck disable=SC2034 # for the suites
REAL_FILES=${LBR_TEST_PERF_DATA:-$LBR_ROOT/../shared/perf-data}
# BPF may be loaded only into the guest's kernel. lbrvm does not pass this variable on.
[[ -d /run/lbrvm ]] || export LBRTOOL_NO_BPF=1
TAP_TMP=$(mktemp -d -t lbr-test.XXXXXX)
tap_exit_hooks=()

tap_finish() {
	local status=$? hook

	for hook in "${tap_exit_hooks[@]}"; do
		eval "$hook"
	done
	# not_ok leaves a file, because a subshell or a pipeline cannot set our variables.
	[[ ! -e $TAP_TMP/.failed ]] || status=1
	rm -rf "$TAP_TMP"
	exit "$status"
}
trap tap_finish EXIT

# at_exit COMMAND-STRING: run it when the suite ends. A trap would replace tap_finish.
at_exit() {
	tap_exit_hooks+=("$1")
}

# diag TEXT...
diag() {
	printf '%s\n' "$@" | sed 's/^/# /'
}

# ok WHAT
ok() {
	echo "ok - $1"
}

# not_ok WHAT [DETAIL...]
not_ok() {
	: >"$TAP_TMP/.failed"
	echo "not ok - $1"
	(($# == 1)) || diag "${@:2}"
}

# skip WHAT WHY
skip() {
	echo "ok - $1 # SKIP ${2:?a skip needs a reason}"
}

# check WHAT COMMAND...: passes if COMMAND succeeds; shows its output if not.
check() {
	local output

	if output=$("${@:2}" 2>&1); then ok "$1"; else not_ok "$1" "failed: ${*:2}" "$output"; fi
}

# silent WHAT COMMAND...: passes if COMMAND succeeds and prints nothing.
silent() {
	local output

	if output=$("${@:2}" 2>&1) && [[ -z $output ]]; then
		ok "$1"
	else
		not_ok "$1" "failed, or was not silent: ${*:2}" "$output"
	fi
}

# A command that failed usually leaves empty output, so none of the checks below passes on it.

# is WHAT GOT WANTED
is() {
	if [[ -z $3 ]]; then
		not_ok "$1" "the wanted text is empty; to check for no output, use silent"
	elif [[ $2 == "$3" ]]; then
		ok "$1"
	else
		not_ok "$1" "got:" "$2" "wanted:" "$3"
	fi
}

# tap_grep WHAT TEXT STATUS COMPLAINT GREP-ARGUMENT...: passes if grep -E exits with STATUS.
tap_grep() {
	local status=0

	grep -q -a -E "${@:5}" <<<"$2" || status=$?
	if [[ $2 != *[![:space:]]* ]]; then
		not_ok "$1" "there is no text to check"
	elif ((status == $3)); then
		ok "$1"
	else
		not_ok "$1" "$4" "$2"
	fi
}

# like WHAT TEXT REGEX: passes if some line of TEXT matches.
like() {
	tap_grep "$1" "$2" 0 "no /$3/ in:" -e "$3"
}

# unlike WHAT TEXT REGEX: passes if no line matches.
unlike() {
	tap_grep "$1" "$2" 1 "found /$3/ in:" -e "$3"
}

# all_like WHAT TEXT REGEX: passes if every line matches.
all_like() {
	tap_grep "$1" "$2" 1 "a line lacks /$3/ in:" -v -e "$3"
}

# between WHAT NUMBER LEAST MOST
between() {
	if [[ "$2 $3 $4" =~ ^[0-9]+\ -?[0-9]+\ [0-9]+$ ]] && (($2 >= $3 && $2 <= $4)); then
		ok "$1"
	else
		not_ok "$1" "got '$2', wanted '$3' to '$4'"
	fi
}

# run COMMAND...: set $status, $out and $err.
# shellcheck disable=SC2034 # the caller reads them
run() {
	status=0
	out=$("$@" 2>"$TAP_TMP/.err") || status=$?
	err=$(<"$TAP_TMP/.err")
}

# must COMMAND...: a step of the set-up. If it fails, so does the suite, at once.
must() {
	"$@" >"$TAP_TMP/.must" 2>&1 && return
	not_ok "set-up: $*" "$(tail -n 40 "$TAP_TMP/.must")"
	exit 1
}

# relay WHAT COMMAND...: pass on the TAP that COMMAND prints, numbered or not.
# It is a failure if COMMAND prints no result, or fails without a "not ok".
relay() {
	local log status

	log=$(mktemp -p "$TAP_TMP")
	"${@:2}" | tee "$log"
	status=${PIPESTATUS[0]}
	if grep -q -a '^not ok' "$log"; then
		: >"$TAP_TMP/.failed"
	elif ((status != 0)); then
		not_ok "$1" "exit status $status: ${*:2}"
	elif ! grep -q -a '^ok' "$log"; then
		not_ok "$1" "no result: ${*:2}"
	fi
}

# wait_until SECONDS COMMAND...: fails if COMMAND has not succeeded by then.
wait_until() {
	local deadline=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS < deadline)) || return 1
		sleep 0.1
	done
}

# build_lbrtool: make $LBRTOOL; safe beside another suite that does the same.
build_lbrtool() {
	[[ ${LBR_TEST_TOOL-} ]] || must "$LBR_ROOT/scripts/build" lbrtool
}
