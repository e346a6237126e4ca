#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the recordings that causes.test.sh judges, in the current directory.
# shellcheck source=tools/testing/lib/report.sh
. "$(dirname "$0")/../lib/report.sh"

results=$PWD
cd "$TAP_TMP" || exit 1
chmod 755 .
at_exit "cp ./*.data '$results'"

# Six clients update one row, over loopback. The server's other processes have nothing to do.
record_hot_row() {
	local bin=(/usr/lib/postgresql/*/bin)

	export PATH=${bin[-1]}:$PATH PGHOST=127.0.0.1 PGUSER=postgres
	must tar -x -f "$results/database.tar"
	chown -R nobody: database
	spawn setpriv --reuid nobody --regid nogroup --clear-groups postgres -D database -k '' \
		-c listen_addresses=127.0.0.1 -c shared_buffers=8MB </dev/null
	must wait_until 300 pg_isready -q
	must psql -q -c 'create table t as select 1 id, 0 n'
	printf '%s\n' 'begin;' 'update t set n = n + 1 where id = 1;' '\sleep 100 ms' 'end;' \
		>script
	must "$LBRTOOL" record --wakers -p "$pid" --tree -o hot-row.data -- \
		pgbench -n -M prepared -c 6 -t 12 -f script
	record_stuck_backend
	kill -QUIT "$pid"
	wait "$pid"
}

# is_titled REGEX: a backend's title says what it is doing.
is_titled() {
	pgrep -f "^postgres: .*$1" >/dev/null
}

# One backend holds the row and waits for its client. Another waits for the row throughout.
record_stuck_backend() {
	local update='update t set n = 0;'

	mkfifo queries
	psql -q <>queries >/dev/null 2>&1 &
	started+=($!)
	echo "begin; $update" >queries
	must wait_until 200 is_titled 'idle in transaction'
	psql -q -c "$update" >/dev/null 2>&1 &
	started+=($!)
	must wait_until 200 is_titled 'UPDATE waiting'
	must "$LBRTOOL" record -p "$pid" --tree -o stuck.data -- sleep 1
}

# Each line wakes cat, which wakes tr, which wakes sed.
record_pipeline() {
	must "$LBRTOOL" record --wakers -o pipeline.data -- bash -c \
		'for i in {1..12}; do read -r -t 0.2 <><(:); echo line; done |
		cat | stdbuf -o 0 tr a-z A-Z | sed -u s/L/l/'
}

# dd waits for a disk and then for a pipe, beside a thread whose name alone says fsync.
record_disk() {
	must truncate -s 32M image
	must mkfs.ext4 -q image
	mkdir disk
	# The kernel refuses to mount a device that is open for writing, as "mount -o loop" has it.
	must mount "$(losetup --find --show image)" disk
	cp /bin/sleep fsync-idler
	stop_started
	start "$results/hand-over" 1000000 20000
	spawn ./fsync-idler 3600 </dev/null
	must wait_until 60 is_blocked "$pid"
	spawn bash -c 'read -r <>go; for i in 1 2 3 4 5 6; do
		dd if=/dev/zero of=disk/file bs=256k count=4 oflag=direct conv=fsync; done
		sleep 1; echo >finished' </dev/null
	must "$LBRTOOL" record --wakers -p "${started[@]}" -o disk.data -- \
		sh -c 'echo >go; read -r line <finished'
	stop_started
	umount disk
}

mkfifo go finished
record_hot_row
record_pipeline
record_disk
ok "the recordings are made"
