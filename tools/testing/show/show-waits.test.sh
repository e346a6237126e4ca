#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How show and why choose processes, and what they make of many, brief and timed waits.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

build_lbrtool
cd "$TAP_TMP" || exit 1
ulimit -n "$(ulimit -H -n)"
# Its name must be that of no other process.
knots=knots$$
compile "$knots" knots.c -g
compile knots-32 knots.c -m32

# why FILTER ARG...
why() {
	"$LBRTOOL" why --json --no-lines "${@:2}" | jq -c "$1"
}

# gives WANTED COMMAND...
gives() {
	[[ $("${@:2}") == "$1" ]]
}

# comes_to WHAT WANTED COMMAND...: for a state that the threads take a moment to reach.
comes_to() {
	wait_until 30 gives "${@:2}"
	is "$1" "$("${@:3}")" "$2"
}

check_choice() {
	local first second parent word

	start_blocked "./$knots" pool 0 && first=$pid
	start_blocked "./$knots" pool 0 && second=$pid
	for word in "$first,$second" "$first, $second" "$first"$'\n'"$second" "$knots"; do
		is "show $(printf %q "${word//[0-9]/}"): both processes" \
			"$(query '[.threads[].pid] | sort | tojson' "$word")" \
			"$(jq -n -c "[$first, $second] | sort")"
	done
	run "$LBRTOOL" show "$first,2147483647"
	like "one of two is missing: the other is shown" "$status $err $(paste -s <<<"$out")" \
		"^1 lbrtool: no such process: 2147483647.*Thread $first "
	for word in show why; do
		run "$LBRTOOL" "$word" "no-$knots"
		like "$word: a name that no process has" "$status $err" "^1 .*no process is named"
	done
	for word in S D,S RSDTtZXIP; do
		is "--state $word" "$(query '.threads[].tid' --state "$word" "$first")" "$first"
	done

	run timeout 60 bash -c "'$LBRTOOL' show -j -w $first $second | head -n 1"
	like "-w PID PID has a remark" "$err" "$first is taken as a process id.*--watch=$first"
	for word in "-w 10ms $first" "$first --watch 0.01" "-w10ms $first"; do
		run timeout 60 bash -c "'$LBRTOOL' show -j $word | head -n 3 | jq '.threads[].pid'"
		is "show ${word/$first/PID} repeats" "$(xargs <<<"$out")$err" "$first $first $first"
	done

	start bash -c "./$knots pool 0; :"
	parent=$pid
	started+=("$(pgrep -P "$parent")")
	is "--tree adds the children" "$(query '[.threads[].comm] | tojson' --tree "$parent")" \
		"[\"bash\",\"$knots\"]"
	stop_started
}

check_summary() {
	start_blocked "./$knots" pool 50
	run "$LBRTOOL" show --observe 0 "$pid"
	is "show opens with a summary, and the command line" "$(head -n 2 <<<"$out")" \
		"Summary of 51 threads: 51 idle"$'\n'"  process $pid: ./$knots pool 50"
	like "idle threads are counted" "$out" '^ +50 in await_work \(futex\): pool$'
	unlike "and their stacks left out" "$out" '#[0-9]+ +await_work'
	like "--idle show prints them" "$("$LBRTOOL" show --idle show "$pid")" '#[0-9]+ +await_work'
	like "so does --name" "$("$LBRTOOL" show --name pool "$pid")" '#[0-9]+ +await_work'
	is "JSON has them all" "$(query '[.threads[] | select(.idle)] | length' "$pid")" 51
	is "they are no cause" "$(why .chains "$pid")" '[]'

	must strip -o stripped "$knots"
	start_blocked ./stripped ring 2
	is "a build id is printed once" "$("$LBRTOOL" show "$pid" 2>&1 | grep -c 'stripped+.*build id')" 1
	stop_started
}

check_locks() {
	local program

	for program in "$knots" knots-32; do
		start_blocked "./$program" rwlock
		comes_to "${program/$knots/64-bit}: a reader and a writer behind an rwlock's writer" \
			"[[$pid,\"table_lock\"],[$pid,\"table_lock\"]]" \
			query '[.threads[1:][].wait | [.owner, .variable]] | tojson' "$pid"
	done
	start_blocked "./$knots" shared-mutex
	comes_to "a mutex in shared memory leads to another process" "[$pid]" \
		why '[.chains[].steps[1:][].tid]' "$(pgrep -P "$pid")"

	start "./$knots" busy-holder 1000
	comes_to "a running holder has a stack from a sample" \
		'["running","ring_locks",true,true]' why '.chains[0] | [.end, .steps[0].wait.variable,
		(.steps[1] | .sampled, any(.frames[]; .function == "spin_outer"))]' "$pid"
	stop_started

	start "./$knots" retry 400
	comes_to "a deadlock of threads that wake to try again" '"deadlock"' why '.chains[0].end' "$pid"
	is "--min-wait counts from before they woke" \
		"$(query '[.threads[].wait | select(.same_place_ns >= 1e9)] | length' \
			--observe 2s --min-wait 1s "$pid")" 2
	start_blocked "./$knots" retry 3600000
	comes_to "a cycle that a timeout will end is no deadlock" '["unknown",0]' \
		why '.chains[0] | [.end, .cycle_start]' "$pid"
	stop_started
}

# perl_then WAIT [SET-UP]: starts perl with a pipe R, W, and lets it block in WAIT.
perl_then() {
	start_blocked perl -e "pipe(R, W); \$| = 1; ${2-}; print qq(ready\\n); $1"
}

# shellcheck disable=SC2016 # perl's variables
check_pipes() {
	local ends='[.chains[] | .end, .steps[-1].pid]' server

	perl_then 'sysread(R, $_, 1)'
	comes_to "a process that reads a pipe which only it could write" "[\"deadlock\",$pid]" \
		why "$ends" "$pid"
	perl_then 'sysread(R, $_, 1)' '$SIG{HUP} = sub { syswrite(W, 1) }'
	comes_to "is no deadlock if a signal handler may write it" "[\"unknown\",$pid]" \
		why "$ends" "$pid"

	perl_then 'sysread(S, $_, 1) while 1' 'socket(S, 1, 2, 0); bind(S, pack("S Z*", 1, "log"))'
	server=$pid
	perl_then 'sleep' 'socket(S, 1, 2, 0); connect(S, pack("S Z*", 1, "log"))'
	is "a log server with a quiet client is no cause" "$(why .chains "$server")" '[]'
	kill -STOP "$server"
	spawn logger --socket log --udp --file /dev/urandom
	comes_to "a stopped one holds up whoever logs" "[\"stopped\",$server]" why "$ends" "$pid"

	perl_then 'open(F, "<", "\e[2Jfifo")' '$0 = "\e[2Jname"; system("mkfifo", "\e[2Jfifo")'
	must wait_until 60 grep -q wait_for_partner "/proc/$pid/wchan"
	is "names and paths stay text" \
		"$("$LBRTOOL" why "$pid" 2>&1 | grep -o -E $'\e|x1b.2J(name|fifo)' | sort -u | xargs)" \
		'x1b[2Jfifo x1b[2Jname'
	stop_started
}

check_sizes() {
	local file

	start_blocked "./$knots" ring 1000
	comes_to "a long deadlock is listed whole, once" '[1000]' \
		query '.deadlocks | map(length) | tojson' --no-lines "$pid"
	"$LBRTOOL" show --json --no-lines --observe 0 "$pid" >show.json
	is "each member has its start, and its length" "$(jq -c '[.threads[1:][] |
		[.tid == .wait.deadlock[0], .wait.owner == .wait.deadlock[1], .wait.deadlock_length]] |
		unique' show.json)" '[[true,true,1000]]'
	"$LBRTOOL" why --json --no-lines "$pid" >why.json
	is "why has one chain" "$(jq -c '[.chains[] | .end, (.steps | length)]' why.json)" \
		'["deadlock",1000]'
	for file in show.json why.json; do
		between "$file takes a few kilobytes a thread" "$(stat -c %s "$file")" 100000 3000000
	done
	between "the text of show is short" "$("$LBRTOOL" show "$pid" | wc -c)" 100 4000
	between "so is that of why" "$("$LBRTOOL" why "$pid" | wc -c)" 100 5000

	start_blocked "./$knots" flocks 100
	strace -f -e trace=openat -o calls "$LBRTOOL" show --json --observe 0 "$pid" >show.json
	is "each waiter for a file lock has its holder" \
		"$(jq -c '[.threads[1:][].wait.owner] | [length, unique[]]' show.json)" "[100,$pid]"
	between "with the locks read once" "$(grep -c -e /proc/locks -e "/proc/$pid/fdinfo" calls)" \
		1 102

	start_blocked "./$knots" sockets 300
	"$LBRTOOL" show --json --no-lines --observe 0 "$pid" >show.json
	is "every descriptor of an epoll is listed once, with its queues" \
		"$(jq -c '.descriptors | [(.[0].watches | length), (.[1:] | length,
			(map(.receive_queue) | unique))]' show.json)" '[75,75,[0]]'
	stop_started
}

check_wrapped_ids() {
	local what="the first thread comes first, though the others have lower ids"
	local inside=(unshare --pid --fork --kill-child --mount-proc)

	if ! "${inside[@]}" test -w /proc/sys/kernel/ns_last_pid 2>/dev/null; then
		skip "$what" "may not make a pid namespace"
		return
	fi
	# shellcheck disable=SC2016 # for the inner shell
	start "${inside[@]}" bash -c 'cd /proc/sys/kernel
		echo $(($(<pid_max) - 3)) >ns_last_pid; "$0" ring 4; :' "$PWD/$knots"
	is "$what" "$(nsenter --pid --mount -t "$(pgrep -P "$pid")" "$LBRTOOL" show --json \
		--observe 0 "$knots" | jq -c '.threads | [.[0].tid == .[0].pid, .[-1].tid < .[0].tid]')" \
		'[true,true]'
	stop_started
}

has_passed() {
	"$LBRTOOL" show --observe 0 --name monotonic "$pid" | grep -q -E 'deadline passed [0-9.]+ m?s ago'
}

check_deadlines() {
	local wrapper name

	for wrapper in env 'unshare --time --monotonic 100000'; do
		if ! $wrapper true 2>/dev/null; then
			skip "deadlines in a time namespace" "may not make one"
			continue
		fi
		# shellcheck disable=SC2086 # several words
		start_blocked $wrapper "./$knots" deadlines 7200000
		for name in monotonic realtime condition queue; do
			like "${wrapper%% *}: a $name deadline" \
				"$("$LBRTOOL" show --observe 0 --no-lines --name "$name" "$pid")" \
				', deadline in (1h 5[0-9]m|2h 00m)$'
		done
	done
	like "one in CPU time" "$("$LBRTOOL" show --name cpu "$pid")" ', until 1h 00m of CPU time$'
	is "JSON says that it is a deadline" "$(query '.threads[].wait |
		"\(.timeout_kind) \(.deadline_in_ns <= .timeout_ns) \(.deadline_in_ns > 6e12)"' \
		--name realtime "$pid")" 'deadline true true'
	kill -STOP "$pid"
	must wait_until 60 grep -q 'State:.T' "/proc/$pid/status"
	kill -CONT "$pid"
	comes_to "a wait that was stopped keeps its deadline" deadline \
		query '.threads[].wait.timeout_kind' --name condition "$pid"

	start_blocked "./$knots" deadlines 3000
	kill -STOP "$pid"
	check "a stopped thread's deadline may have passed" wait_until 30 has_passed
	stop_started
}

# look_often COMMAND...: prints each failure, and each message about a task that has gone.
look_often() {
	for _ in {1..15}; do
		"$@" --json --no-lines --tree "$pid" >often.json 2>often.errors || echo "status $?"
		grep -v 'hint: kernel stacks' often.errors
		grep -o '"note":"[^"]*"' often.json | grep -v 'it is exiting'
	done
	return 0
}

check_endings() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) watcher

	start "./$knots" churn
	silent "show: threads and children that end are no error" look_often "$LBRTOOL" show --observe 0
	silent "why: nor there" look_often "$LBRTOOL" why
	stop_started
	if ((EUID == 0)) && [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [1-3] ]]; then
		chmod 755 "$TAP_TMP"
		cp "$LBRTOOL" lbrtool
		start "${nobody[@]}" "./$knots" churn
		silent "nor for a user, who loses the right to read them" \
			look_often "${nobody[@]}" ./lbrtool show --observe 0
		stop_started
	else
		skip "tasks that end under an ordinary user" "needs root, and no Yama"
	fi

	start_blocked "./$knots" pool 0
	"$LBRTOOL" show --watch=20ms "$pid" >watched 2>&1 &
	watcher=$!
	must wait_until 60 grep -q Thread watched
	stop_started
	wait "$watcher"
	like "--watch ends well with its process" "$? $(tail -n 1 watched)" '^0 .*has ended'
}

(($#)) || set -- choice summary locks pipes sizes wrapped_ids deadlines endings
for part; do
	"check_$part"
done
