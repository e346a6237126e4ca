#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# show on Node scripts, against Error.stack; and on the code of a JIT that it does not know.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"

# start_script NODE CASE [NODE-FLAG...]: leaves a snapshot of it.
start_script() {
	start "$1" "${@:3}" "$SOURCES/script.js" "$2"
	must wait_until 60 grep -q '^202 ' "/proc/$pid/syscall"
	must wait_until 60 snapshot_has 'any(.threads[0].frames[]; .function // "" |
		test("FutexEmulation"))'
}

# check_script WHAT NODE CASE [NODE-FLAG...]
check_script() {
	start_script "${@:2}"
	is "$1: the frames of Error.stack" "$(shown ".threads[0] | $CHAIN")" "$(head -n 1 "$log")"
	is "$1: the native frames go on past them" \
		"$(shown '.threads[0] | .flags + [.frames[-2].function] | join(" ")')" __libc_start_main
	stop_started
}

# check_node WHAT NODE
check_node() {
	check_script "$1" "$2" plain
	check_script "$1, wide bytecode" "$2" large
	check_script "$1, baseline code" "$2" large --always-sparkplug
	check_script "$1, optimized code" "$2" optimized --allow-natives-syntax
	start "$2" "$SOURCES/script.js" child
	check "$1: a script that waits for a child" wait_until 60 snapshot_has \
		'[.threads[0].runtime_frames[]?.function][:4] ==
		 ["spawnSync", "spawnSync", "execSync", "child"]'
	stop_started
	start_script "$2" discarded --allow-natives-syntax
	like "$1: discarded code has a gap for what was inlined, and no line" \
		"$(shown ".threads[0] | (.flags | join(\",\")) + \" \" + $CHAIN")" \
		'^gap hang [^<]*< discard [^<]*< outer [^<]*:0 < optimized '
	stop_started
}

build_lbrtool
check_node Debian node

start node "$SOURCES/script.js" busy
check_busy Debian '.threads[0] | [.runtime_frames[]? | select(.source_file // "" |
	endswith("script.js")).function] | join(" ")' \
	'(a2 a1 |a2 |a1 |b1 )?churn( busy <anonymous>)?'
stop_started

compile "$TAP_TMP/own-jit" runtimes/own-jit.c -fno-omit-frame-pointer
start_blocked "$TAP_TMP/own-jit"
at_exit "rm -f /tmp/perf-$pid.map"
is "other generated code is crossed by its frame pointers, and marked" "$(own_stack "$pid")" \
	'[unverified] leaf inner outer main _start'
stop_started

for version in 18 20 22; do
	conda_environment "nodejs-$version" "nodejs=$version" || continue
	check_node "$version" "$prefix/bin/node"
done
if conda_environment nodejs-24 nodejs=24; then
	start_blocked "$prefix/bin/node" "$SOURCES/script.js" plain
	take_snapshot
	like "an unknown version has a note, and no JavaScript frames" \
		"$(shown '[.threads[] | .note, .runtime_frames | values] | tojson')" \
		'^\["no JavaScript frames: this is V8 13\.[^"]*"\]$'
fi
