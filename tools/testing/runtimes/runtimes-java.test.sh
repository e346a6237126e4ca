#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# show on Java programs, against jstack.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"

export LC_ALL=C.UTF-8
# shellcheck disable=SC2016 # jq's variables
OWNERS='.threads as $all | .threads[] | select(.name) | .wait as $wait |
	"\(.name) \($all[] | select(.tid == $wait.owner).name) \($wait.deadlock | length)"'

# own_dump JSTACK: as JAVA_THREADS prints it.
own_dump() {
	"$1" "$pid" | java_dump_lines
}

is_settled() {
	snapshot_has "all(.threads[] | select(.name // \"\" | test(\"$JAVA_NAMES\")); .state == \"S\") and
		([.threads[].wait.deadlock | values] | length == 4)"
}

# check_server WHAT BIN-FOLDER [JVM-FLAG...]
check_server() {
	local input

	input=$(mktemp -u -p "$TAP_TMP")
	mkfifo "$input"
	spawn "$2/java" -Xbatch -XX:CompileThresholdScaling=0.1 "${@:3}" -cp "$TAP_TMP" Server server \
		<>"$input"
	must wait_until 200 grep -q -x ready "$log"
	check "$1: both deadlocks are found" wait_until 60 is_settled
	same_lines "$1: each thread's name and frames" "$(shown "$JAVA_THREADS")" "$(own_dump "$2/jstack")"
	same_lines "$1: the owner of each lock" "$(shown "$OWNERS")" "$(printf '%s\n' \
		'monitor-left monitor-right 2' 'monitor-right monitor-left 2' \
		'lock-left lock-right 2' 'lock-right lock-left 2' 'notified notifier 0')"
	is "$1: the native frames go on past Java's" "$(shown '.threads[] | select(.name == "compiled") |
		.flags + [.frames[-1].file | sub(".*/"; "")] | join(" ")')" libc.so.6
	echo >"$input"
	must wait_until 60 grep -q -x discarded "$log"
	must wait_until 60 is_settled
	same_lines "$1: the frames of code that has been discarded" "$(shown "$JAVA_THREADS")" \
		"$(own_dump "$2/jstack")"
}

build_lbrtool
build_java
check_server Debian /usr/bin
check_undisturbed Debian "$(shown '.threads[] | select(.name == "lock-left").tid')"
run "$LBRTOOL" show --observe 0 --no-lines "$pid"
like "show names the deadlock" "$out" '^Deadlock: .*\(monitor-(left|right)\)'
like "and the monitor" "$out" 'monitor 0x[0-9a-f]+ \(a java.lang.Object\), held by thread'
is "so does why" "$("$LBRTOOL" why --json "$(shown '.threads[] | select(.name == "lock-left").tid')" |
	jq -r '.chains[].end')" deadlock
stop_started
check_server "Debian, long pointers" /usr/bin -XX:-UseCompressedOops -XX:-UseCompressedClassPointers \
	-XX:+UseParallelGC -XX:TieredStopAtLevel=1
stop_started

start java -Xmx32m -XX:CompileThresholdScaling=0.05 -cp "$TAP_TMP" Server busy
check_busy Debian '.threads[] | select(.name == "churn") |
	[.runtime_frames[]?.function | select(test("^Server\\."))[7:]] | join(" ")' \
	'((a2 )?a1 |b1 |start )?churn'
stop_started

if conda_environment openjdk-21 openjdk=21; then
	check_server 21 "$prefix/bin"
	stop_started
fi
if conda_environment openjdk-25 openjdk=25; then
	start "$prefix/bin/java" -cp "$TAP_TMP" Server threads 1
	take_snapshot
	is "an unknown version has a note, and no Java frames" \
		"$(shown '.threads[] | .note, .runtime_frames | values')" \
		"no Java frames: this is HotSpot 25, and lbrtool reads 17 and 21"
fi
