#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Seeds and runs fuzzers, for make fuzz. Usage: run.sh BUILD-DIRECTORY SECONDS NAME...
# shellcheck disable=SC2317 # the seed functions are called by name
set -euo pipefail

here=$(realpath "$(dirname "$0")")
programs=$here/../../testing/programs/runtimes
build=$(realpath "$1")
seconds=$2
[[ $seconds =~ ^(0|[1-9][0-9]{0,8})$ ]] ||
	{ echo "SECONDS must be a whole number, not '$seconds'" >&2 && exit 2; }
unset DEBUGINFOD_URLS
export LBRTOOL_NO_BPF=1
# Freed memory is held back to catch its use, and counts against the cap.
export ASAN_OPTIONS=quarantine_size_mb=32:malloc_context_size=8

# seed_from_tests NAME...: the files that these unit tests give to lbrtool report.
seed_from_tests() {
	local test

	for test; do
		LBRTOOL_SEEDS=$PWD CK_VERBOSITY=silent "$build/tests/$test"
	done
}

seed_perf_data() {
	seed_from_tests perf_off_cpu perfdata_reader report_switches
}

seed_recording() {
	seed_from_tests kept_names report_recording
	"$build/make-recording" names.data hostile
	cp "$here"/../../testing/report/*.data .
}

seed_branch_trace() {
	seed_from_tests history_trace
}

seed_core() {
	seed_from_tests core_file
}

seed_proc_text() {
	cat /proc/self/maps >maps
	printf '%s:\t%s\n' status ok mode call-stack source intel-lbr state S cpu 1 time_ns 5 \
		seq 7 sp 0x7ffd4c1a2e58 ip '0x7f3a1c2f829d /lib/a\040b.so+0xf829d' entries 2 \
		flags truncated,gap gap_after 0 >stack
	printf '%s\n' '#0 0x1011a9 -> 0x101030 call /bin/app+0x11a9' \
		'#1 0x11f2 -> 0x1190 signal -' >>stack
	sed 's/call-stack/bts\nbranches:\t9/' stack >branches
}

seed_jit_map() {
	printf '%s\n' '1000 40 LazyCompile:*main app.js:1' '0x100000 0x20 Stub' '1000 10 again' >map
	printf '\xef\xbb\xbf1000 40 first\r\n10 8 second\r\n1000 8 thi' >marked
	iconv -f UTF-8 -t UTF-16LE marked >utf-16
}

seed_zstd_sections() {
	local bits

	for bits in 32 64; do
		echo 'struct { int first, second, third, fourth; } data[4];' |
			gcc "-m$bits" -g3 -c -x c -o "$bits.o" -
		objcopy --compress-debug-sections=zstd "$bits.o"
	done
}

# The readers of runtimes are given a real process, and the input says how to damage its memory.
# seed_process COMMAND...
seed_process() {
	"$@" >../process.log 2>&1 </dev/null &
	export LBR_FUZZ_PID=$!
	disown
	until grep -q -x ready ../process.log; do
		kill -0 "$LBR_FUZZ_PID"
		sleep 0.1
	done
	: >intact
	for seed in 1 2 3 4 5 6; do
		awk -v seed="$seed" 'BEGIN {
			srand(seed)
			while (size++ < 3 ^ (seed + 3)) printf "%c", 1 + int(rand() * 255)
		}' >"damage-$seed"
	done
}

end_process() {
	[[ -z ${LBR_FUZZ_PID-} ]] || kill -KILL "$LBR_FUZZ_PID" || true
	unset LBR_FUZZ_PID
}
trap end_process EXIT

seed_python() {
	seed_process /usr/bin/python3 "$programs/server.py" servers
}

seed_go() {
	GOCACHE=$build/sanitized/go-cache go build -o ../go-server "$programs/server.go"
	rm -f ../go-socket
	seed_process ../go-server server ../go-socket
}

# Eight functions of 64 bytes, whose records follow the index and hold small numbers.
seed_go_table() {
	perl -e 'print pack("V*", (map { 64 * $_, 72 + 64 * $_ } 0 .. 8),
		map { 64 * $_, 4, 0, 0, 600, 600, 600, 3, 0, 4 << 24, (600) x 6 } 0 .. 7),
		"\2\40" x 64' >table
}

seed_java() {
	javac -J-XX:TieredStopAtLevel=1 -d ../classes "$programs/Server.java"
	seed_process java -Xbatch -XX:CompileThresholdScaling=0.1 -XX:TieredStopAtLevel=1 \
		-cp ../classes Server "server"
}

seed_node() {
	seed_process node --allow-natives-syntax --always-sparkplug "$programs/script.js" optimized
	until grep -q '^202 ' "/proc/$LBR_FUZZ_PID/syscall"; do
		kill -0 "$LBR_FUZZ_PID"
		sleep 0.1
	done
}

length=-max_total_time=$seconds
((seconds)) || length=-runs=0
status=0
for name in "${@:3}"; do
	corpus=$build/sanitized/corpus/$name
	log=$build/sanitized/$name.log
	seeds=$build/sanitized/seeds/$name
	program=$build/sanitized/fuzz-$name
	rm -rf "$seeds"
	mkdir -p "$corpus" "$seeds"
	cd "$seeds"
	"seed_$name"
	cd "$here/.."
	[[ -e $here/$name.c ]] || program=$build/sanitized/fuzz-report
	[[ -z ${LBR_FUZZ_PID-} ]] || program=$build/sanitized/fuzz-runtime
	# Leaks are looked for once, at the end: the kept symbols would prompt a search at each run.
	if "$program" "$length" -rss_limit_mb=512 -timeout=20 -max_len=20000 \
		-detect_leaks=0 -entropic_scale_per_exec_time=1 -close_fd_mask=3 \
		-artifact_prefix="$build/sanitized/$name-" "$corpus" "$seeds" 2>"$log"; then
		echo "ok - $name: $(tail -n 1 "$log")"
	else
		echo "not ok - $name: see $log"
		status=1
	fi
	end_process
done
exit $status
