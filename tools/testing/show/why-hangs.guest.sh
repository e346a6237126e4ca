#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# why-hangs.guest.sh RESULTS CASE...: makes real programs hang, and saves in the folder RESULTS
# what lbrtool why says about each, beside the truth. why.sh judges them, since jq is slow in
# the guest. This needs root, and pid and network namespaces of its own: a guest, or unshare.
# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

results=$(realpath "$1")
programs=$PWD
unset DEBUGINFOD_URLS MAKEFLAGS MAKELEVEL http_proxy all_proxy
chmod 755 "$TAP_TMP"
cd "$TAP_TMP" || exit 1

# The numbers of x86-64.
declare -A CALLS=([read]=0 [write]=1 [poll]=7 [pause]=34 [connect]=42 [accept]=288 [wait]=61
	[fcntl]=72 [flock]=73 [suspend]=130 [futex]=202 [sleep]=230 [epoll]=232 [open]=257
	[select]=270)

# is_in TID CALL: the truth comes from /proc, and never from lbrtool.
is_in() {
	local call state

	read -r call _ <"/proc/$1/syscall" && read -r _ _ state _ <"/proc/$1/stat" &&
		[[ $call == "${CALLS[$2]}" && $state == S ]]
}

await() {
	must wait_until 120 "$@"
}

has_state() {
	[[ $(<"/proc/$1/stat") == *") $2 "* ]]
}

# has_child PARENT NAME: sets $child.
has_child() {
	local name

	for child in $(<"/proc/$1/task/$1/children"); do
		read -r name <"/proc/$child/comm" && [[ $name == "$2" ]] && return
	done
	return 1
}

# await_child PARENT NAME CALL: sets $child, once it is blocked in that call.
await_child() {
	await has_child "$1" "$2"
	await is_in "$child" "$3"
}

# launch COMMAND...: sets $pid.
launch() {
	"$@" <&0 >>log 2>&1 &
	pid=$!
	disown
	launched+=("$pid")
}

kill_tree() {
	local child children

	[[ -e /proc/$1 ]] || return 0
	kill -STOP "$1"
	children=$(<"/proc/$1/task/$1/children")
	kill -KILL "$1"
	for child in $children; do
		kill_tree "$child"
	done
}

kill_launched() {
	local pid

	for pid in "${launched[@]}"; do
		kill_tree "$pid"
	done 2>/dev/null
	launched=()
}

# switches TID...: curl and PostgreSQL's busy backend are left out, since they run by themselves.
switches() {
	local tid line name

	for tid; do
		read -r name <"/proc/$tid/comm"
		[[ $name != curl && $tid != "${busy-}" ]] || continue
		while read -r line; do
			[[ $line != *ctxt_switches* ]] || echo "$tid $line"
		done <"/proc/$tid/status"
	done
}

# ask NAME WHAT END TID...: the TIDs are the true chain. It asks about the first, or about $about.
ask() {
	local file=$results/$1

	echo "$2" >"$file.what"
	echo "${*:3}" >"$file.truth"
	switches "${@:4}" >"$file.before"
	# shellcheck disable=SC2086 # several words, or none
	"$LBRTOOL" why --json --no-lines ${about-$4} >"$file.json" 2>"$file.errors"
	echo $? >"$file.status"
	switches "${@:4}" >"$file.after"
}

# tell NAME ARG...: saves the text.
tell() {
	"$LBRTOOL" why --no-lines "${@:2}" >"$results/$1.text" 2>/dev/null
}

is_listening() {
	[[ $(<"/proc/${2:-self}/net/tcp") == *":$(printf %04X "$1") 00000000:0000 0A"* ]]
}

# start_silent_server PORT [WRAPPER...]: it reads a request, and then sleeps.
start_silent_server() {
	# shellcheck disable=SC2016 # perl's variables
	launch "${@:2}" perl -e 'socket(L, 2, 1, 0); setsockopt(L, 1, 2, 1);
		bind(L, pack("S n x12", 2, $ARGV[0])) or die; listen(L, 5); accept(C, L);
		sysread(C, $request, 4096); sleep 3600' "$1"
	server=$pid
	await is_listening "$1" "$server"
}

case_pipeline() {
	local shell sort curl

	start_silent_server 7001
	launch bash -c 'curl -s http://127.0.0.1:7001/ | sort; :'
	shell=$pid
	await_child "$shell" sort read && sort=$child
	await is_in "$server" sleep
	await_child "$shell" curl poll && curl=$child
	await is_in "$shell" wait
	ask pipeline "a shell pipeline that ends at a silent server" sleeping \
		"$shell" "$sort" "$curl" "$server"
	tell pipeline "$shell"
}

case_full_pipe() {
	local yes

	launch bash -c 'yes | sleep 3600; :'
	await_child "$pid" yes write && yes=$child
	await_child "$pid" sleep sleep
	await grep -q pipe "/proc/$yes/wchan"
	ask full-pipe "a writer whose reader does not read" sleeping "$yes" "$child"
}

case_make() {
	local inner

	mkfifo never
	printf '%s\n' 'all: a b' 'a b:' $'\t$(MAKE) $@-part' 'a-part:' 'b-part:' $'\tcat never' \
		>Makefile
	launch make -s -j2
	await bash -c "[[ \$(pgrep -c -P $pid) == 1 && \$(pgrep -c -f '^cat never') == 1 ]]"
	await_child "$pid" make wait && inner=$child
	await_child "$inner" cat open
	await grep -q wait_for_partner "/proc/$child/wchan"
	await is_in "$pid" wait
	ask make "make, whose recipe opens a FIFO that nobody writes" unknown "$pid" "$inner" "$child"
}

# With more targets than slots, make polls its own pipe until a child ends.
case_make_slots() {
	printf '%s\n' 'all: a b c' 'a b c:' $'\tsleep 3600' >slots.mk
	launch make -s -j2 -f slots.mk
	await bash -c "[[ \$(pgrep -c -x -P $pid sleep) == 2 ]]"
	await is_in "$(pgrep -n -P "$pid")" sleep
	await_child "$pid" sleep sleep
	await is_in "$pid" select
	ask make-slots "make, which has no free job slot" sleeping "$pid" "$child"
}

case_flock() {
	local holder sleeper

	launch flock lock sleep 3600
	holder=$pid
	await_child "$holder" sleep sleep && sleeper=$child
	launched+=("$sleeper")
	await is_in "$holder" wait
	launch flock lock true
	await is_in "$pid" flock
	ask flock "flock behind a holder that waits for its command" sleeping \
		"$pid" "$holder" "$sleeper"
	kill -KILL "$holder"
	await test ! -e "/proc/$holder/fd/0"
	ask inherited "a lock that only a child of the dead holder still has" sleeping \
		"$pid" "$sleeper"
}

case_stopped() {
	local shell

	launch bash -c 'sleep 3600; :'
	shell=$pid
	await_child "$shell" sleep sleep
	kill -STOP "$child"
	await has_state "$child" T
	await is_in "$shell" wait
	ask stopped "a shell whose command is stopped" stopped "$shell" "$child"
}

case_timeout() {
	launch timeout 3600 sleep 3600
	await_child "$pid" sleep sleep
	await is_in "$pid" suspend
	ask timeout "timeout, which waits for a signal and not for its child" sleeping "$pid" "$child"
}

# The left side holds the lock and reads the pipe. The right side would write, after the lock.
case_deadlock() {
	local left cat right

	mkfifo pipe
	launch flock knot cat pipe
	left=$pid
	await_child "$left" cat open && cat=$child
	launch bash -c 'exec flock knot echo >pipe'
	right=$pid
	await is_in "$right" flock
	await is_in "$cat" read
	await grep -q pipe "/proc/$cat/wchan"
	await is_in "$left" wait
	ask deadlock "a deadlock through a pipe and a lock" deadlock "$right" "$left" "$cat"
	tell deadlock "$right"
}

# Python's documentation warns of this one.
case_subprocess() {
	launch /usr/bin/python3 -I -S -c 'import os
reader, writer = os.pipe()
if not os.fork():
    os.dup2(writer, 1)
    os.execvp("yes", ["yes"])
os.wait()'
	await_child "$pid" yes write
	await grep -q pipe "/proc/$child/wchan"
	await is_in "$pid" wait
	ask subprocess "a parent that waits for a child whose output it does not read" deadlock \
		"$pid" "$child"
}

case_tracer() {
	local traced

	mkfifo tick
	launch strace -o /dev/null bash -c 'while :; do read -r -t 0.05 <>tick; done'
	await has_child "$pid" bash && traced=$child
	await grep -q -a 'while' "/proc/$traced/cmdline"
	kill -STOP "$pid"
	await has_state "$pid" T
	await has_state "$traced" t
	ask tracer "a process whose strace is stopped" stopped "$traced" "$pid"
}

has_fetched() {
	[[ $(curl -s "$1") == hello ]]
}

case_nginx() {
	local master worker directive

	start_silent_server 7002
	{
		echo "daemon off; pid $PWD/nginx.pid; events {} http { access_log off;"
		for directive in client_body proxy fastcgi uwsgi scgi; do
			echo "${directive}_temp_path $PWD/nginx;"
		done
		echo 'proxy_read_timeout 1h; proxy_http_version 1.1; proxy_set_header Connection "";
			upstream kept { server 127.0.0.1:7004; keepalive 2; keepalive_timeout 1h; }
			server { listen 127.0.0.1:7004; keepalive_timeout 1h; return 200 hello; }
			server { listen 127.0.0.1:7003; location /kept { proxy_pass http://kept; }
				location / { proxy_pass http://127.0.0.1:7002; } } }'
	} >nginx.conf
	launch /usr/sbin/nginx -e stderr -c "$PWD/nginx.conf"
	master=$pid
	await_child "$master" nginx epoll && worker=$child
	await has_fetched http://127.0.0.1:7003/kept
	await is_in "$worker" epoll
	about=nginx ask nginx-idle "an idle nginx that keeps a connection to its upstream" none \
		"$master" "$worker"

	launch curl -s http://127.0.0.1:7003/
	await is_in "$server" sleep
	await is_in "$worker" epoll
	ask nginx-client "curl behind nginx behind a stalled upstream" sleeping \
		"$pid" "$worker" "$server"
	about=$worker ask nginx "nginx before a stalled upstream" sleeping "$worker" "$server"
}

case_redis() {
	local redis

	launch redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' --hz 1
	redis=$pid
	await test -S redis.sock
	await is_in "$redis" epoll
	busy=$redis ask redis-idle "an idle redis" none "$redis"
	kill -STOP "$redis"
	await has_state "$redis" T
	launch redis-cli -s redis.sock ping
	await bash -c "[[ \$(</proc/$pid/wchan) == *unix_stream* ]]"
	ask redis "a client whose connection a stopped redis has not accepted" stopped "$pid" "$redis"
}

has_backend() {
	backend=$(pgrep -f "^postgres: postgres postgres \[local\] $1")
}

case_postgres() {
	local bin=(/usr/lib/postgresql/*/bin) backend master

	mkdir postgres
	tar -x -f "$programs/database.tar" -C postgres
	chown -R nobody: postgres
	launch setpriv --reuid nobody --regid nogroup --clear-groups "${bin[-1]}/postgres" \
		-D postgres/database -k "$PWD/postgres" -c listen_addresses= -c shared_buffers=1MB \
		-c jit=off -c max_connections=5 -c autovacuum=off -c fsync=off
	master=$pid
	await grep -q 'ready to accept' log
	mkfifo typed
	launch "${bin[-1]}/psql" -X -h "$PWD/postgres" -U postgres <>typed
	await has_backend idle
	await is_in "$backend" epoll
	about=postgres busy=$master ask postgres-idle "an idle PostgreSQL with an idle client" none \
		"$master" "$backend"

	echo 'do $$ begin perform pg_sleep(3600); end $$;' >typed
	await has_backend DO
	await is_in "$backend" epoll
	await is_in "$pid" poll
	ask psql-sleeping "psql behind a backend that sleeps" sleeping "$pid" "$backend"

	launch "${bin[-1]}/psql" -X -h "$PWD/postgres" -U postgres \
		-c 'select count(*) from (select generate_series(1, 1000000000000)) numbers'
	await has_backend SELECT
	await is_in "$pid" poll
	busy=$backend ask psql "psql behind a busy backend" running "$pid" "$backend"
}

case_sqlite() {
	local holder

	mkfifo orders
	launch sqlite3 shop.db <>orders
	holder=$pid
	echo 'create table t(n); begin exclusive; insert into t values (1);
.shell touch locked' >orders
	await test -e locked
	await is_in "$holder" read
	launch /usr/bin/python3 -I -S -c 'import fcntl; fcntl.lockf(open("shop.db", "r+"), fcntl.LOCK_EX)'
	await is_in "$pid" fcntl
	ask sqlite "a record lock that sqlite3 holds in a transaction" unknown "$pid" "$holder"
}

# A pair of virtual Ethernet devices joins this network namespace to one that is made here.
case_namespaces() {
	local curl

	start_silent_server 7005 unshare --net
	must ip link add near type veth peer name far netns "$server"
	must ip -batch - <<-END
		address add 192.0.2.1/24 dev near
		link set near up
		neighbour add 192.0.2.3 lladdr 02:00:00:00:00:03 dev near
	END
	must nsenter -t "$server" -n ip -batch - <<-END
		address add 192.0.2.2/24 dev far
		link set far up
	END
	launch curl -s http://192.0.2.2:7005/
	curl=$pid
	await is_in "$server" sleep
	await is_in "$curl" poll
	ask namespaces "a TCP peer in another network namespace" sleeping "$curl" "$server"

	launch bash -c 'exec 3<>/dev/tcp/192.0.2.3/7005'
	await is_in "$pid" connect
	ask remote "a connection to an address that does not answer" remote "$pid"
}

case_container() {
	local inner

	launch unshare --pid --fork bash -c 'sleep 3600 & sleep 3601 & wait -n $!'
	await_child "$pid" bash wait && inner=$child
	await bash -c "[[ \$(pgrep -c -x -P $inner sleep) == 2 ]]"
	await_child "$inner" sleep sleep
	await is_in "$(pgrep -n -x -P "$inner" sleep)" sleep
	await is_in "$pid" wait
	ask container "children in another pid namespace" sleeping "$pid" "$inner" "$child"
}

# The rest change more than namespaces can hold, so they are for a guest.

case_frozen() {
	local cgroup=/sys/fs/cgroup/frozen

	mkdir "$cgroup"
	launch bash -c 'sleep 3600; :'
	await_child "$pid" sleep sleep
	echo "$child" >"$cgroup/cgroup.procs"
	echo 1 >"$cgroup/cgroup.freeze"
	await grep -q 'frozen 1' "$cgroup/cgroup.events"
	ask frozen "a shell whose command is in a frozen cgroup" stopped "$pid" "$child"
	about="--cgroup /frozen" ask cgroup "a frozen cgroup, by its name" stopped "$child"
}

case_fuse() {
	local bindfs first reader

	mkdir under over
	echo text >under/file
	trap 'kill_launched; umount -l over' EXIT
	launch bindfs -f -o attr_timeout=3600,entry_timeout=3600 under over
	bindfs=$pid
	await test -e over/file
	mkfifo turn
	# shellcheck disable=SC2016 # perl's variables
	launch perl -e 'open(F, "<over/file") or die; <STDIN>; <STDIN> if fork; sysread(F, $_, 1)' <>turn
	reader=$pid
	await grep -q pipe "/proc/$reader/wchan"
	kill -STOP "$bindfs"
	await has_state "$bindfs" T
	launch mkdir over/first
	await grep -q request_wait_answer "/proc/$pid/wchan"
	ask fuse "a file system whose FUSE server is stopped" stopped "$pid" "$bindfs"

	first=$pid
	launch mkdir over/second
	await grep -q filename_create "/proc/$pid/stack"
	await has_state "$pid" D
	ask rwsem "a directory's rwsem, whose owner waits for FUSE" stopped "$pid" "$first" "$bindfs"

	# A parent and its child share one file position, which a kernel mutex guards.
	echo >turn
	await has_child "$reader" perl
	await grep -q -E 'fuse|filemap_read' "/proc/$child/stack"
	echo >turn
	await grep -q fdget_pos "/proc/$reader/stack"
	await has_state "$reader" D
	ask mutex "a kernel mutex, whose owner waits for FUSE" stopped "$reader" "$child" "$bindfs"
}

# Without a process, why ranks the causes: here three threads, two, and one.
case_machine() {
	local holder waiters=()

	launch bash -c 'sleep 3600; :'
	await_child "$pid" sleep sleep
	launch flock -F popular sleep 3600
	holder=$pid
	await is_in "$holder" sleep
	for _ in 1 2 3; do
		launch flock popular true
		await is_in "$pid" flock
		waiters+=("$pid")
	done
	about='' ask machine "the whole machine" sleeping "${waiters[0]}" "$holder"
}

ip link set lo up
for name in "${@:2}"; do
	: >log
	began=$SECONDS
	# A case whose set-up fails ends only its subshell.
	(
		launched=()
		trap kill_launched EXIT
		"case_$name"
		ok "the hangs of case $name are made"
	)
	diag "$((SECONDS - began)) s"
done
