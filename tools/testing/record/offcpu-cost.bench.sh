#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Guest instructions that each tool adds to a context switch. All instructions count, the tool's
# own process too, once it has settled. Arguments: some of the loads pipe, redis and nginx.
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
. "$LBR_ROOT/tools/testing/lib/programs.sh"

WORK=/run/offcpu-cost

load_pipe() {
	perf bench sched pipe -l 1000000000
}

load_redis() {
	redis-server --port 0 --unixsocket socket --save '' &
	until redis-cli -s socket ping; do sleep 0.2; done
	redis-benchmark -s socket -c 1 -n 1000000000 -t incr -q
}

load_nginx() {
	echo "daemon off; master_process off; pid $WORK/nginx.pid; events {} http { access_log off;
		$(printf "%s_temp_path $WORK; " client_body proxy fastcgi uwsgi scgi)
		keepalive_requests 1000000000;
		server { listen 127.0.0.1:8000; return 200 hello; } }" >nginx.conf
	/usr/sbin/nginx -e stderr -c "$WORK/nginx.conf" &
	until curl -s http://127.0.0.1:8000/; do sleep 0.2; done
	curl -s 'http://127.0.0.1:8000/?[1-1000000000]'
}

# per_switch [TOOL...]: TOOL is given the load to start, in a process group of its own.
per_switch() {
	local tool

	rm -f "$WORK/pid"
	"$@" setsid "$0" --load "$load" >"$WORK/log" 2>&1 &
	tool=$!
	until [[ -s $WORK/pid ]]; do
		kill -0 "$tool" 2>/dev/null || die "the tool ended early: $(<"$WORK/log")"
		sleep 0.5
	done
	"$meter" || exit
	kill -KILL -- "-$(<"$WORK/pid")"
	wait "$tool" 2>/dev/null || true
}

has_bpf_link() {
	[[ $(ls -l "/proc/$1/fd") == *bpf_link* ]]
}

# offcputime cannot start a command, so start both here.
under_offcputime() {
	local tracer

	offcputime --user-threads-only &
	tracer=$!
	until has_bpf_link "$tracer"; do
		kill -0 "$tracer"
		sleep 0.2
	done
	"$@" || true
	kill "$tracer"
}

# row LABEL TOOL...: sets $added.
row() {
	added=$(per_switch "${@:2}")
	added=$((added - untraced))
	printf '  %-52s %6d' "$1" "$added"
}

# peer VARIABLE LABEL TOOL...
peer() {
	row "${@:2}"
	echo
	printf -v "$1" %d "$added"
}

# ours PEER'S-FIGURE PEER'S-NAME OPTION...
ours() {
	row "lbrtool record ${*:3}" lbrtool record -o "$WORK/data" "${@:3}" --
	printf '   %d%% of %s\n' $((100 * added / $1)) "$2"
}

# compare KERNEL LOAD
compare() {
	local load=$2 untraced added by_offcputime by_perf

	untraced=$(per_switch)
	echo "$1 kernel, $load: instructions added to a switch of $untraced"
	peer by_offcputime offcputime under_offcputime
	peer by_perf "perf record --off-cpu -a" \
		perf record --off-cpu --event dummy --no-buildid -o "$WORK/perf.data" -a --
	ours "$by_perf" perf --source bpf
	# The default becomes this above 1,000 blocks a second, which emulated servers seldom reach.
	ours "$by_perf" perf --source bpf --stacks copy
	ours "$by_offcputime" offcputime --source bpf --stacks copy --wakers
	[[ $load == pipe ]] || return 0
	ours "$by_perf" perf --source bpf --stacks lbr
	[[ $1 != stock ]] || ours "$by_perf" perf --source bpf --min-time 1ms
}

case ${1-} in
--load)
	cd "$WORK"
	echo $$ >pid
	"load_$2" >/dev/null
	exit
	;;
--in-guest)
	meter=$3
	mkdir "$WORK"
	for load in "${@:4}"; do
		compare "$2" "$load"
	done
	exit
	;;
esac
PATH=$PATH:/usr/sbin command -v offcputime >/dev/null ||
	die "offcputime is missing: apt-get install libbpf-tools"
(($#)) || set -- pipe redis nginx
scratch_dir
"$LBR_ROOT/scripts/build" lbrtool
compile "$SCRATCH/switch-meter" switch-meter.c
for kernel in stock patched; do
	"$LBR_ROOT/tools/testing/lbrvm/lbrvm" --kernel "$kernel" --smp 1 --timeout 0 \
		--cpu skylake,count-instructions=on -- \
		"$(realpath "$0")" --in-guest "$kernel" "$SCRATCH/switch-meter" "$@"
done
