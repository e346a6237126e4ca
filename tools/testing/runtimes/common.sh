# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the suites that compare show with a language runtime's own account of its threads.

# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/show.sh"
. "$LBR_ROOT/tools/testing/runtimes/dumps.sh"

# shellcheck disable=SC2034 # for the suites
SOURCES=$PROGRAMS/runtimes
ENVIRONMENTS=${LBR_TEST_ENVIRONMENTS:-$LBR_CACHE/runtimes}
BUSY_READS=$((${LBR_TEST_LONG:-0} ? 10000 : 100))

# conda_environment NAME PACKAGE: installs it once, and sets $prefix. If it cannot, it skips.
conda_environment() {
	prefix=$ENVIRONMENTS/$1
	if [[ ${LBR_TEST_VERSIONS-} != 1 ]]; then
		skip "$1" "only in make runtime-versions"
	elif [[ -d $prefix/bin ]]; then
		return 0
	elif ! command -v micromamba >/dev/null; then
		skip "$1" "micromamba is not installed"
	else
		must micromamba create -q -y -p "$prefix" -c conda-forge "$2"
		return 0
	fi
	return 1
}

# build_go OUTPUT SOURCE GO [FLAG...]: without symbols, into $TAP_TMP.
build_go() {
	must env GOCACHE="$LBR_CACHE/go" GOTOOLCHAIN=local CC=gcc \
		"$3" build -o "$TAP_TMP/$1" -ldflags='-s -w' "${@:4}" "$SOURCES/$2"
}

# Compiles the class Server into $TAP_TMP.
build_java() {
	must javac -J-XX:TieredStopAtLevel=1 -d "$TAP_TMP" "$SOURCES/Server.java"
}

# take_snapshot: of $pid, for shown().
take_snapshot() {
	"$LBRTOOL" show --json --observe 0 --no-lines "$pid" >"$TAP_TMP/snapshot" 2>/dev/null
}

# shown FILTER
shown() {
	jq -r "$1" "$TAP_TMP/snapshot"
}

# snapshot_has FILTER: takes one, and passes if the filter is true of it.
snapshot_has() {
	take_snapshot && [[ $(shown "$1") == true ]]
}

# same_lines WHAT GOT WANTED: in any order. It fails if none are wanted.
same_lines() {
	is "$1" "$(LC_ALL=C sort <<<"$2")" "$(LC_ALL=C sort <<<"${3:-(some lines)}")"
}

# check_busy WHAT FILTER REGEX: in many snapshots of $pid, each line of the filter matches.
check_busy() {
	local chains

	"$LBRTOOL" show --json --observe 0 --no-lines --watch=1us "$pid" 2>/dev/null |
		head -n "$BUSY_READS" >"$TAP_TMP/busy"
	chains=$(jq -r "$2" "$TAP_TMP/busy")
	is "$1: $BUSY_READS reads of a busy process end" "$(wc -l <"$TAP_TMP/busy")" "$BUSY_READS"
	like "$1: they find frames" "$chains" .
	silent "$1: and only such as it can have" sed -E "/^($3)?\$/d" <<<"$chains"
}

# check_undisturbed WHAT TID: a snapshot does not make that thread of $pid run.
check_undisturbed() {
	local before

	before=$(grep ctxt "/proc/$pid/task/$2/status")
	take_snapshot
	is "$1: no thread is woken" "$(grep ctxt "/proc/$pid/task/$2/status")" "${before:-a count}"
}
