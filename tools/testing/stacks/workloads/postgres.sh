# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# PostgreSQL under pgbench, and a statement that fails, which it handles with siglongjmp().
# $PROGRAMS/database is a cluster that prepare_workloads made.

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

start() {
	local bin=(/usr/lib/postgresql/*/bin)

	export PATH=${bin[-1]}:$PATH PGHOST=$PWD PGUSER=postgres
	tar -x -f "$PROGRAMS/database.tar"
	chown -R nobody: .
	as_nobody postgres -D database -k "$PWD" -c listen_addresses= -c shared_buffers=8MB \
		2>log &
	until_ok pg_isready
	psql -q -c 'create table t as select generate_series(1, 100) id, 0 n'
	printf '%s\n' 'update t set n = n + 1 where id = 1;' 'select sum(n) from t;' \
		'do $$ begin perform 1 / 0; exception when others then perform pg_sleep(0.001); end $$;' \
		>script
}

load() {
	pgbench -n -c 2 -t $((20 * SCALE)) -f script >/dev/null
}

stop() {
	kill -INT "$(head -n 1 database/postmaster.pid)"
	wait
}
