# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Starts Debian's own programs. Each start_NAME [WRAPPER...] sets $pid to a process that
# is idle. The servers listen on unix sockets only.

# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "${BASH_SOURCE[0]}")/show.sh"

# waits_in PID REGEX: its first thread is blocked in a system call whose name matches.
waits_in() {
	query '.threads[0].wait.syscall' --no-lines --source unwind "$1" | grep -q -x -E "$2"
}

start_redis() {
	spawn "$@" redis-server --port 0 --unixsocket "$TAP_TMP/redis.sock" --save '' --hz 1 \
		--dir "$TAP_TMP" </dev/null
	must wait_until 120 waits_in "$pid" 'epoll_p?wait'
}

start_nginx() {
	local directive

	{
		echo "daemon off; master_process off; pid $TAP_TMP/nginx.pid; events {}"
		echo "http { access_log off; server { listen unix:$TAP_TMP/nginx.sock; }"
		for directive in client_body proxy fastcgi uwsgi scgi; do
			echo "${directive}_temp_path $TAP_TMP;"
		done
		echo '}'
	} | sed "s|_path $TAP_TMP|&/nginx|" >"$TAP_TMP/nginx.conf"
	spawn "$@" /usr/sbin/nginx -e stderr -c "$TAP_TMP/nginx.conf" </dev/null
	must wait_until 120 waits_in "$pid" 'epoll_p?wait'
}

start_python3() {
	spawn "$@" /usr/bin/python3 -I -S -c 'import _thread, time
lock = _thread.allocate_lock()
lock.acquire()
_thread.start_new_thread(lock.acquire, ())
time.sleep(0.1)
print("ready", flush=True)
time.sleep(3600)' </dev/null
	must wait_until 120 grep -q ready "$log"
	must wait_until 120 waits_in "$pid" 'clock_nanosleep|pselect6'
}

# start_reader COMMAND...: starts it with an input that stays empty, so it blocks in read().
start_reader() {
	[[ -p $TAP_TMP/silence ]] || mkfifo "$TAP_TMP/silence"
	spawn "$@" <>"$TAP_TMP/silence"
	must wait_until 120 waits_in "$pid" read
}

start_sqlite3() {
	start_reader "$@" /usr/bin/sqlite3
}

start_bash() {
	start_reader "$@" bash -c 'f() { read -r; }; f; :'
}

start_sleep() {
	spawn "$@" sleep 3600 </dev/null
	must wait_until 120 waits_in "$pid" clock_nanosleep
}
