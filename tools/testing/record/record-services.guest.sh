#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Records Debian's programs from their start (started.data) and once they run (attached.data),
# and asks gdb where they are (gdb.log). NAME.pid has the thread of each to look at,
# and NAME.maps its mappings.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

# in_syscall NAME NUMBER
in_syscall() {
	grep -q -s "^$2 " "/proc/$(<"$1.pid")/syscall"
}

start_services() {
	cat >nginx.conf <<-CONFIG
		daemon off; user root; pid /run/nginx.pid; error_log /run/nginx.log; events { }
		http { access_log off; client_body_temp_path /run; proxy_temp_path /run;
		       fastcgi_temp_path /run; uwsgi_temp_path /run; scgi_temp_path /run;
		       server { listen unix:/run/nginx.sock; } }
	CONFIG
	mkfifo /run/sql
	redis-server --port 0 --unixsocket /run/redis.sock --save '' --dir /run >/run/redis.log &
	echo $! >redis.pid
	# After a few rounds Python specialises a plain call, and the sleep would then have a
	# second stack. It does not specialise a call with *arguments.
	/usr/bin/python3 -S -I -c 'import time
while True: time.sleep(*[0.2])' &
	echo $! >python.pid
	sqlite3 <>/run/sql &
	echo $! >sqlite.pid
	/usr/sbin/nginx -e /run/nginx.log -c "$PWD/nginx.conf" &
	must wait_until 300 pgrep -P $! >/dev/null
	pgrep -P $! >nginx.pid
	must wait_until 300 in_syscall redis 232
	must wait_until 300 in_syscall nginx 232
	must wait_until 300 in_syscall python 230
	must wait_until 300 in_syscall sqlite 0
}

if [[ ${1-} == start ]]; then
	start_services
	exit
fi

check "recording the services as they start" "$LBRTOOL" record --native --source lbr \
	-o started.data -- sh -c "'$0' start >/run/start.log 2>&1"
check "recording them as they run" "$LBRTOOL" record --native --source lbr -o attached.data \
	--duration 2 -p "$(cat ./*.pid)"

# gdb may find a service at work, so let each run on to the system call in which it waits.
declare -A waits=([redis]=epoll_wait [nginx]=epoll_wait [python]=clock_nanosleep [sqlite]=read)
commands=()
for name in redis nginx python sqlite; do
	cat "/proc/$(<$name.pid)/maps" >$name.maps
	# shellcheck disable=SC2016 # gdb's register
	commands+=(-ex "attach $(<$name.pid)" -ex "catch syscall ${waits[$name]}"
		-ex continue -ex "frame apply all -q printf \"$name %lu\\n\", \$pc" -ex delete
		-ex detach -ex file)
done
gdb -batch -nx -iex 'set debuginfod enabled off' -iex 'set auto-load off' \
	-iex 'set debug-file-directory /none' -iex 'set confirm off' \
	-iex 'set backtrace past-main on' "${commands[@]}" >gdb.log 2>&1
