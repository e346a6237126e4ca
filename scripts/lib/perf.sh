# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # source.sh and apt.sh set the variables
# Building perf. The two builds of a version take turns in one tree and one object directory,
# so that the second compiles only what the patches touch.

PERF_OVERLAY=(tools/perf include/uapi)
PERF_OPTIONS=(
	WERROR=0 DEBUG=0 EXTRA_CFLAGS='-O1 -g0' BUILD_BPF_SKEL=1 PYTHON=/usr/bin/python3
	NO_JEVENTS=1 NO_LIBPYTHON=1 NO_LIBPERL=1 NO_SLANG=1 NO_GTK2=1 NO_JVMTI=1
	NO_LIBUNWIND=1 NO_LIBNUMA=1 NO_LIBAUDIT=1 NO_LIBCRYPTO=1 NO_LIBCAP=1 NO_LZMA=1
	NO_LIBBABELTRACE=1 NO_LIBPFM4=1 NO_LIBDEBUGINFOD=1 NO_LIBLLVM=1 NO_CAPSTONE=1
	NO_SDT=1 NO_SHELLCHECK=1 NO_PERF_READ_VDSO32=1 NO_PERF_READ_VDSOX32=1
)
MAINLINE_PERF_OPTIONS=(NO_RUST=1 NO_BABELTRACE2=1)

# perf's makefile quietly leaves out a feature whose library is missing.
check_perf_features() {
	local options feature

	options=$("$1" version --build-options)
	for feature in libelf libtraceevent libdw-dwarf-unwind zstd bpf_skeletons; do
		grep -q -E " $feature: \[ on " <<<"$options" ||
			die "perf was built without $feature; run scripts/install-packages rig"
	done
}

# build_perf perf-stock|perf-patched|perf-mainline-stock|perf-mainline
build_perf() (
	local tree=$LINUX_DIR/perf objects=$LINUX_DIR/objects-perf
	local out=$LBR_CACHE/out/$1 key

	scratch_dir
	[[ $linux_line != mainline ]] || PERF_OPTIONS+=("${MAINLINE_PERF_OPTIONS[@]}")
	[[ $1 == *-stock ]] || stage "$SCRATCH" "perf-fixes perf" "${PERF_OVERLAY[@]}"
	key=$({ source_id && echo "${PERF_OPTIONS[*]}" && hash_files "$SCRATCH"; } | digest)
	stamp_is "$out/stamp" "$key" && return
	lock "perf-$linux_line"
	stamp_is "$out/stamp" "$key" && return

	sync_tree "$tree" "$SCRATCH"
	mkdir -p "$objects"
	step "$1" "building $1 (some minutes, the first time)" \
		env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL \
		make -C "$tree/tools/perf" -f Makefile.perf -j"$LBR_JOBS" O="$objects" \
		"${PERF_OPTIONS[@]}" "$objects/perf"
	check_perf_features "$objects/perf"
	rm -f "$out/stamp"
	publish "$objects/perf" "$out/perf"
	echo "$key" >"$out/stamp"
)
