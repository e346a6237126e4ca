#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# show on Python programs, against Python's own frames and py-spy's.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"

PYTHON=/usr/bin/python3
TASKS=".tasks[] | \"task\t\(.name)\t\" + $CHAIN"

own_dump() {
	kill -USR1 "$pid"
	must wait_until 60 grep -q -x dumped "$log"
}

# check_servers WHAT COMMAND...
check_servers() {
	start_blocked "${@:2}" "$SOURCES/server.py" servers
	must wait_until 60 snapshot_has 'all(.threads[]; .state == "S" and
		(.wait.object // "" | test("GIL") | not))'
	own_dump
	same_lines "$1: each thread's name and frames" "$(shown "$PYTHON_THREADS")" \
		"$(grep '^thread' "$log" | grep -v '^thread.dumper')"
	same_lines "$1: each task's name and frames" "$(shown "$TASKS")" "$(grep '^task' "$log")"
	# shellcheck disable=SC2016 # jq's variable
	is "$1: the task that a task awaits" "$(shown '.tasks as $all | .tasks[] |
		.awaited_id as $id | .name + " " + ($all[] | select(.id == $id).name)')" "Task-1 taker"
}

# check_gil WHAT PYTHON
check_gil() {
	local holder

	start "$2" "$SOURCES/server.py" gil
	check "$1: a deadlock through the GIL is found" \
		wait_until 60 snapshot_has '[.threads[].wait.deadlock | length] == [2, 2]'
	holder=$(shown '.threads[] | select(.runtime_frames[0].function == "wants_mutex").tid')
	is "$1: the GIL's holder" "$(shown '.threads[0].wait.object')" \
		"the GIL, held by thread $holder"
	stop_started
}

check_py_spy() {
	local peer

	conda_environment py-spy py-spy || return 0
	peer=$("$prefix/bin/py-spy" dump --nonblocking --json --full-filenames --pid "$pid" |
		jq -r '.[] | [.frames[] | "\(.name) \(.filename):\(.line)"] | join(" < ")')
	# Python leaves this frame of its own out of tracebacks, as lbrtool does.
	peer=${peer// < __init__ __init__:0/}
	take_snapshot
	same_lines "$1: py-spy has the same frames" "$(shown ".threads[] | $CHAIN")" "$peer"
}

build_lbrtool
check_servers Debian "$PYTHON"
check_py_spy Debian
must wait_until 60 is_blocked "$pid"
check_undisturbed Debian "$pid"
run "$LBRTOOL" show --observe 0 --no-lines --name 'Thread-*' "$pid"
like "a C function that calls Python stands between its frames" "$(tr '\n' ' ' <<<"$out")" \
	'<lambda> +\(python\) +server.py:[0-9]+ +#[0-9]+ +_PyEval_EvalFrameDefault .* do_GET '
unlike "a filter of threads leaves the tasks out" "$out" 'asyncio task'
run "$LBRTOOL" show --observe 0 --no-lines --idle show "$pid"
like "equal tasks are grouped" "$out" "^2 asyncio tasks of process $pid: suspended, awaiting"
like "a thread's name stays text" "$out" '\(<b>\\x1b\[31m\)'
is "--native leaves all of that out" "$(query '[.tasks, (.threads[] | .name, .runtime_frames) |
	values] | length' --no-lines --native "$pid")" 0
stop_started
check_gil Debian "$PYTHON"

if unshare --pid --fork --mount true 2>/dev/null; then
	start unshare --pid --fork --mount --kill-child "$PYTHON" "$SOURCES/server.py" gil
	pid=$(pgrep -P "$pid")
	check "from outside a pid namespace, the deadlock is found" \
		wait_until 60 snapshot_has '[.threads[].wait.deadlock | length] == [2, 2]'
	stop_started
else
	skip "from outside a pid namespace" "unshare is not permitted"
fi

start "$PYTHON" "$SOURCES/server.py" busy
check_busy Debian '.threads[] | select(.name == "churn") | [.runtime_frames[]?.function] | join(" ")' \
	'((((a3 )?a2 )?a1 |(b2 )?b1 )?churn )?run _bootstrap_inner _bootstrap'
stop_started

compile "$TAP_TMP/python-of-tomorrow" runtimes/unknown-version.c -rdynamic
start_blocked "$TAP_TMP/python-of-tomorrow"
take_snapshot
is "an unknown version has native frames, and a note" \
	"$(shown '.threads[0] | .note, .runtime_frames, any(.frames[]; .function == "main")' | xargs)" \
	"no Python frames: this is Python 3.99, and lbrtool reads 3.9 to 3.15 null true"
stop_started

for version in 3.9 3.10 3.12 3.13 3.14 3.15 3.13t 3.14t; do
	package=python=$version
	[[ $version != *t ]] || package=python-freethreading=${version%t}
	conda_environment "python-$version" "$package" || continue
	python=$prefix/bin/python
	[[ $version == *t ]] || check_gil "$version" "$python"
	check_servers "$version" "$python"
	# py-spy reads neither of these.
	[[ $version == *t || $version == 3.15 ]] || check_py_spy "$version"
	stop_started
done
