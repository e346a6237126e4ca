#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The outputs that need root or a recorder, and the targets that record and freeze take.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

files=$PWD
cd "$TAP_TMP" || exit 1
chmod 755 .

# is_recording WHAT FILE
is_recording() {
	is "$1" "$(head -c 8 "$2") $(paths "$2" .truncated)" "PERFILE2 false"
}

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

# replaces WHAT FILE [WRAPPER...]: a report takes the place of what FILE held.
replaces() {
	run "${@:3}" ./lbrtool report -f folded --no-lines -o "$2" - <"$files/in.data"
	is "$1" "$status $(wc -l <"$2")" "0 2"
}

cp "$LBRTOOL" lbrtool
seq 1000 | tee theirs bound mounted locked sealed >/dev/null
chown nobody: theirs locked sealed
replaces "root replaces a user's report" theirs
is "which stays the user's" "$(stat -c %U:%G theirs)" nobody:nogroup
replaces "a user's file in a directory that is not theirs" locked as_nobody
must mount --bind bound mounted
replaces "a file that is a mount point" mounted
umount mounted
chmod 444 sealed
run as_nobody ./lbrtool report -o sealed - <"$files/in.data"
like "a read-only file is refused" "$status $(wc -l <sealed) $err" '^1 1000 .*Permission denied'
mkdir -m 1777 public
as_nobody ln -s ../sealed public/planted
run ./lbrtool record -o public/planted -- true
like "a stranger's link in a public directory is not followed" "$status $err" '^1 .*denied'
mknod disk b 7 250
run ./lbrtool record -o disk -- true
like "a disk is refused" "$status $err" '^1 .*is a disk'

./lbrtool record -o /dev/stdout -- echo words >stdout.data 2>log
is_recording "record -o /dev/stdout fills the redirected file" stdout.data
is "while the command's output goes to standard error" "$(head -n 1 log)" words
check "and /dev/stdout is still a link" test -L /dev/stdout
echo older >real.data
ln -s real.data link.data
./lbrtool record -o link.data -- true <&- >&- 2>&-
is_recording "record writes through a link, with no standard descriptor" real.data
is "and keeps the link and the older file" "$(readlink link.data) $(<real.data.old)" "real.data older"

mkfifo unread stalled
exec 7<>stalled
# This fills the pipe.
timeout 0.5 head -c 1M /dev/zero >&7
start "$files/hand-over" 1000000 20000
target=$pid
waiting=()
# ends_by_itself WHAT REGEX ARG...: each takes seconds, so they run side by side.
ends_by_itself() {
	(
		messages=$(timeout -s KILL 200 ./lbrtool record "${@:3}" 2>&1 >&7)
		like "$1" "$? $(tail -n 1 <<<"$messages")" "^1 .*$2"
	) &
	waiting+=($!)
}
ends_by_itself "a FIFO with no reader is given up" 'start its reader' -d 0.1 -p "$target" -o unread
ends_by_itself "so is a stalled reader, after the duration" 'has stalled' -d 0.1 -p "$target" -o stalled
sleep 1000 &
short_lived=$!
./lbrtool record -p $short_lived -o - >&7 2>log &
recorder=$!

# catches PID SIGNAL
catches() {
	local mask

	mask=$(sed -n 's/^SigCgt:\t//p' "/proc/$1/status") && ((16#$mask >> ($(kill -l "$2") - 1) & 1))
}

has_ended() {
	! grep -q -s '^State:.[^Z]' "/proc/$1/status"
}

must wait_until 120 grep -q poll /proc/$recorder/wchan
kill $short_lived
check "and once the target has ended" wait_until 120 has_ended $recorder
for signal in TERM HUP INT; do
	env --default-signal ./lbrtool record -p "$target" -o - >&7 2>&1 &
	must wait_until 120 catches $! $signal
	kill -$signal $!
	check "SIG$signal ends it, though its messages go to the stalled pipe too" \
		wait_until 120 has_ended $!
done
echo older >talkative.data
timeout -s KILL 200 ./lbrtool record -d 0.1 -p "$target" -o talkative.data 2>&7
is_recording "a stalled reader of its messages does not hold it up" talkative.data
wait "${waiting[@]}"
exec 7>&-

mkdir small
must mount -t tmpfs -o size=16k none small
echo older >small/report
head -c 1M /dev/zero >small/filler 2>/dev/null
run ./lbrtool report -o small/report - <"$files/in.data"
like "a full disk keeps the older report" "$status $(<small/report) $err" '^1 older .*No space'
run ./lbrtool record -o small/report -- true
like "also from record" "$status $(<small/report) $err" '^1 older .*No space'
umount small

# Each limit ends it at a later step of its set-up, until one is enough.
endings=$(for ((kib = 8192; kib < 1 << 20; kib += kib / 2)); do
	run prlimit --core=0 --as=$((kib << 10)) ./lbrtool record -o starved.data -- true
	((status == 127)) || echo "$status ${err//$'\n'/ }"
	((status)) || break
done)
all_like "record says that it lacks memory" "$(sed '$d' <<<"$endings")" '^1 .*memory'
is_recording "until it has enough" starved.data
silent "and leaves no draft" find . -name '.lbrtool.*'

threads=("/proc/$target/task"/*)
must ./lbrtool arm "$target"
other=${threads[*]##*/} other=${other//$target/} other=${other// /}
run ./lbrtool record -d 0.1 -p "$other" -o thread.data
like "record -p TID says that it takes the process" "$status $err" "^0 .*all of process $target"
run ./lbrtool record -d 0.1 -p hand-over -o named.data
is "record -p takes a name, as show does" "$(paths named.data '[.paths[].tids[]] | min')" "$target"
must ./lbrtool freeze "$other"
is "freeze TID freezes that thread alone" \
	"$(cat "/proc/$target/task/"{"$target","$other"}/lbr_freeze | xargs)" "0 1"
must ./lbrtool freeze "$target,$other"
must ./lbrtool thaw "$other"
is "and thaw TID thaws it alone" \
	"$(cat "/proc/$target/task/"{"$target","$other"}/lbr_freeze | xargs)" "1 0"
stop_started

for command in "record -d 0.1" arm disarm; do
	# shellcheck disable=SC2086 # several words
	run ./lbrtool $command --cgroup ""
	like "an empty name is no cgroup for ${command%% *}" "$status $err" "^1 .*no cgroup ''"
done
run ./lbrtool record -d 0.1 -c /sys/fs/cgroup/ -o root.data
like "nor is the root cgroup recorded without a word" "$status $err" '^0 .*the whole machine'
for command in "record -d 0.1 -p" "record -d 0.1 -a -o" arm freeze "report --pid"; do
	# shellcheck disable=SC2086 # several words
	run ./lbrtool $command ""
	is "'$command' refuses an empty word" "$status" 2
done
start sh -c 'sh -c "sleep 600 & echo ready; wait" & wait'
run ./lbrtool record -d 0.1 -p "$pid" -o master.data
like "record -p says which processes it leaves out" "$err" '2 descendants are left out.*--tree'
is "and leaves them out" "$(paths master.data '[.paths[].tids[]] | unique | length')" 1
run ./lbrtool record -p "$pid" --tree -o tree.data -- sleep 1
unlike "--tree needs no hint" "$err" 'left out'
is "and has each generation" "$(paths tree.data '[.paths[].tids[]] | unique | length')" 3

child=$(<"/proc/$pid/task/$pid/children")
kill -STOP "${child% }"
must wait_until 60 grep -q '^State:.T' "/proc/${child% }/status"
must ./lbrtool record -p "$pid" --tree --state T -o stopped.data -- sleep 1
is "--state T has the stopped process alone" "$(paths stopped.data '.paths[].tids[]')" "${child% }"
