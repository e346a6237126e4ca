#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# show on Go programs without symbols, against the dump that Go prints on SIGQUIT.
# shellcheck source=tools/testing/runtimes/common.sh
. "$(dirname "$0")/common.sh"

OWN_FUNCTIONS='[.frames[] | .inlined[]?.function, .function | values | select(test("^main\\."))]'

# Ends $pid, and prints its goroutines as GOROUTINES does.
own_dump() {
	kill -QUIT "$pid"
	wait_until 60 grep -q '^rflags' "$log"
	go_dump_lines "$log"
}

# check_server WHAT PROGRAM
check_server() {
	start "$TAP_TMP/$2" server "$(mktemp -u -p "$TAP_TMP")"
	must wait_until 60 snapshot_has 'all(.tasks[]; .state | test("^runn") | not) and
		all(.threads[]; .state == "S")'
	is "$1: each thread is unwound to its end" "$(shown '[.threads[].flags[]] | length')" 0
	is "$1: a thread in a system call has its goroutine's frames" \
		"$(shown ".threads[] | ${OWN_FUNCTIONS}[]")" main.readPipe
	is "$1: and that goroutine names the thread" \
		"$(shown '.tasks[] | select(.state == "syscall" and .tid).tid')" \
		"$(shown '.threads[] | select(.wait.syscall == "read").tid')"
	text=$("$LBRTOOL" show --observe 0 "$pid" 2>&1)
	same_lines "$1: each goroutine's state and frames" "$(shown "$GOROUTINES")" "$(own_dump)"
	stop_started
}

# check_cgo WHAT GO
check_cgo() {
	build_go calls-c calls-c.go "$2"
	start "$TAP_TMP/calls-c"
	must wait_until 60 snapshot_has 'any(.threads[]; .wait.syscall == "pause")'
	is "$1: a thread in C code is unwound into its goroutine" \
		"$(shown ".threads[] | select(.wait.syscall == \"pause\") | .flags + $OWN_FUNCTIONS |
			join(\" \")")" "main._Cfunc_wait_in_c main.callC main.main"
	stop_started
}

# check_gofmt WHAT PROGRAM: a program of Go's makers, which waits for its input.
check_gofmt() {
	local input

	input=$(mktemp -u -p "$TAP_TMP")
	mkfifo "$input"
	must strip -o "$TAP_TMP/gofmt" "$2"
	spawn "$TAP_TMP/gofmt" <>"$input"
	must wait_until 60 snapshot_has 'any(.threads[]; .wait.syscall == "read") and
		all(.tasks[]; .state | test("^runn") | not) and all(.threads[]; .state == "S")'
	is "$1: gofmt's threads are unwound to their ends" "$(shown '[.threads[].flags[]] | length')" 0
	same_lines "$1: gofmt's goroutines" "$(shown "$GOROUTINES")" "$(own_dump)"
	stop_started
}

build_lbrtool
CGO_ENABLED=1 build_go server server.go go
check_server Debian server
like "equal goroutines are grouped" "$text" '^3 goroutines of process [0-9]+: semacquire'
like "a thread's frames have lines" "$text" '#[0-9]+ +main\.readPipe .* server\.go:[0-9]+'
check_cgo Debian go
check_gofmt Debian "$(go env GOROOT)/bin/gofmt"

start "$TAP_TMP/server" busy
check_busy Debian '.tasks[] | [.runtime_frames[].function | select(test("^main\\."))[5:]] |
	join(" ")' 'main|((a2 )?a1 )?churn|(b1 )*churn\.func1'
stop_started

LC_ALL=C sed 's/go1\.19/go1.99/g' "$TAP_TMP/server" >"$TAP_TMP/of-tomorrow"
chmod +x "$TAP_TMP/of-tomorrow"
start "$TAP_TMP/of-tomorrow" goroutines 1
take_snapshot
is "an unknown version has a note, and no goroutines" \
	"$(shown '.tasks, (.threads[].note | values)' | xargs)" \
	"null no goroutines: lbrtool reads only Go 1.19 to 1.26"
stop_started

for version in 1.{20..26}; do
	conda_environment "go-$version" "go-nocgo=$version" || continue
	check_gofmt "$version" "$prefix/bin/gofmt"
	# These compile much of Go's library first.
	[[ $version == 1.26 ]] || continue
	CGO_ENABLED=0 build_go server server.go "$prefix/bin/go"
	check_server "$version" server
	CGO_ENABLED=1 check_cgo "$version" "$prefix/bin/go"
done
