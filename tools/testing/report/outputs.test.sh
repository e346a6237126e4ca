#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every kind of path that an output can go to, closed descriptors, and a lack of memory.
# The guest half has what needs root or a recorder.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

build_report_tools
cd "$TAP_TMP" || exit 1
must "$MAKE_RECORDING" in.data phases
must cp in.data pristine
must "$LBRTOOL" report -f folded -o wanted in.data
umask 022

report_to() {
	run "$LBRTOOL" report -f folded -o "$1" "${2:-in.data}"
}

# writes WHAT PATH [FILE]: a report to PATH succeeds, and is then all that FILE holds.
writes() {
	report_to "$2"
	is "$1" "$status $(<"${3:-$2}")" "0 $(<wanted)"
}

# refuses WHAT PATH REGEX
refuses() {
	report_to "$2"
	like "$1" "$status $err" "^1 .*$3"
}

old_file() {
	seq 1000 >"$1"
}

writes "a new file" new
is "gets the mode that the umask leaves" "$(stat -c %a new)" 644
writes "a name of the greatest length" "$(printf 'n%.0s' {1..255})"
for mode in 600 640 666; do
	old_file moded
	chmod $mode moded
	report_to moded
	is "a file of mode $mode keeps it" "$status $(stat -c %a moded)" "0 $mode"
done
old_file first
ln first second
writes "a file with two names is new under both" first second
old_file tagged
if python3 -c 'import os; os.setxattr("tagged", "user.tag", b"kept")' 2>/dev/null; then
	report_to tagged
	is "a file keeps its extended attributes" \
		"$status $(python3 -c 'import os; print(os.getxattr("tagged", "user.tag"))')" "0 b'kept'"
else
	skip "a file keeps its extended attributes" "this file system has none"
fi

mkdir deep
old_file real
ln -s ../real deep/link
ln -s deep/link latest
report_to latest /etc/passwd
is "a failed report leaves the file behind a link whole" "$status $(wc -l <real)" "1 1000"
writes "a good one goes through both links" latest real
check "which stay links" test -L latest -a -L deep/link
ln -s unborn deep/dangling
writes "a dangling link creates its file" deep/dangling deep/unborn
ln -s loop loop
refuses "a loop of links" loop 'Too many levels'
refuses "a directory" deep 'Is a directory'
refuses "a missing directory" nowhere/file 'No such file'
refuses "a descriptor that is not open" /dev/fd/77 'No such file'
report_to ""
is "an empty name is bad usage" "$status" 2

ln -s /dev/stdout to-stdout
for name in - /dev/stdout /dev/fd/1 /proc/self/fd/1 to-stdout; do
	{
		echo before
		"$LBRTOOL" report -f folded -o $name in.data
		echo after
	} >shared
	is "$name takes its turn in a redirected file" "$(<shared)" "before"$'\n'"$(<wanted)"$'\nafter'
done
is "a process substitution" "$("$LBRTOOL" report -f folded -o >(cat) in.data)" "$(<wanted)"
like "a terminal gets colour" "$(TERM=xterm NO_COLOR='' script -q -c "'$LBRTOOL' report in.data" \
	/dev/null </dev/null)" $'\e\\['
mkfifo fifo
is "a FIFO" "$("$LBRTOOL" report -f folded -o fifo in.data & cat fifo)" "$(<wanted)"
old_file input
report_to /dev/stdin <input
is "a descriptor that is open for reading is left alone" "$status $(wc -l <input)" "1 1000"

cp in.data other.data
ln -s other.data linked.data
cp /bin/true program
for name in in.data other.data linked.data program; do
	refuses "$name is not overwritten" $name 'another name'
done
# shellcheck disable=SC2094 # that is the mistake under test
"$LBRTOOL" report in.data >>in.data 2>/dev/null
is "nor is a report appended to its input" "$?" 1
check "so all are as they were" eval 'cmp in.data pristine && cmp other.data pristine &&
	cmp program /bin/true'

has_draft() {
	compgen -G '.lbrtool.*' >/dev/null
}

old_file interrupted
for signal in TERM HUP; do
	spawn "$LBRTOOL" report -o interrupted - <>fifo
	must wait_until 60 has_draft
	# The draft is guarded by the time that the input is read.
	must wait_until 60 grep -q pipe_read "/proc/$pid/wchan"
	kill -$signal "$pid"
	wait "$pid" 2>/dev/null
done
(ulimit -c 0 -f 1 && "$LBRTOOL" report -f html -o interrupted in.data; :) 2>/dev/null
is "signals and a size limit leave the older file" "$(wc -l <interrupted)" 1000
silent "and nothing above left a draft" find . -name '.lbrtool.*'

for pair in x.html:html X.HTM:html x.json:json x.trace.json:trace x.folded:folded x.pb.gz:pprof; do
	run "$LBRTOOL" report -o "${pair%:*}" in.data
	like "${pair%:*} without a format gets a hint" "$status $err" "^0 .*--format ${pair#*:}\$"
done
silent "but not if text was asked for" "$LBRTOOL" report -f text -o x.html in.data

for command in "report in.data" "report -o /dev/stdout in.data" status "show --json $$" --help; do
	# shellcheck disable=SC2086 # several words
	err=$("$LBRTOOL" $command 2>&1 >&-)
	like "'$command' fails without standard output" "$? $(tail -n 1 <<<"$err")" '^1 .*cannot write'
done
err=$("$LBRTOOL" report - 2>&1 <&-)
like "without standard input, - cannot be read" "$? $err" '^1 .*cannot read standard input'
head -c 9000 in.data >cut.data
"$LBRTOOL" report -f json -o closed.json cut.data <&- >&- 2>&-
is "with all three closed, -o gets the report alone" "$? $(jq .truncated closed.json)" "0 true"

# starve ARG...: each way in which it ends with more and more memory, until it succeeds.
starve() {
	local kib

	for ((kib = 4096; kib < 1 << 20; kib += kib / 64)); do
		run prlimit --core=0 --as=$((kib << 10)) "$LBRTOOL" "$@"
		((status)) || { echo "0 $out" && break; }
		# With status 127, the libraries did not fit.
		((status == 127)) || echo "$status ${err##*$'\n'}"
	done | uniq
}

start_blocked bash -c 'echo ready; read -r <>fifo'
for command in "report in.data" "show --observe 0 --json $pid"; do
	# shellcheck disable=SC2086 # several words
	is "${command%% *} says that it lacks memory, until it has enough for all that it prints" \
		"$(starve $command | sed 's/"blocked_ns":[0-9]*//')" \
		"1 lbrtool: out of memory"$'\n'"0 $("$LBRTOOL" $command 2>/dev/null |
			sed 's/"blocked_ns":[0-9]*//')"
done

build_programs hand-over
relay "recording in the rig" "$LBRVM" --timeout 900 -- "$GUEST" </dev/null
