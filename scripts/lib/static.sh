# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # source.sh and apt.sh set the variables
# An lbrtool that needs no shared library, for either architecture.

STATIC_DIR=$LBR_CACHE/static
ZYDIS_DECODER=(Decoder DecoderData Register SharedData String)

fetch_zydis() (
	scratch_dir
	cd "$SCRATCH" && open_apt "$SCRATCH" amd64 deb-src &&
		apt-get "${private_apt[@]}" source --download-only zydis &&
		dpkg-source -x ./*.dsc source && mv source "$STATIC_DIR/zydis"
)

# compile_zydis DIRECTORY COMPILER...: Debian has only the shared library.
compile_zydis() (
	local source=$STATIC_DIR/zydis files=("${ZYDIS_DECODER[@]/%/.c}")

	mkdir -p "$1" && cd "$1" &&
		"${@:2}" -O2 -c -I"$source/include" -I"$source/src" "${files[@]/#/$source/src/}" &&
		ar rcs libZydis.a "${ZYDIS_DECODER[@]/%/.o}"
)

# build_static x86_64|arm64
build_static() (
	local dir=$STATIC_DIR/$1 compiler=(gcc) objects=build out=$LBR_CACHE/out/static-$1/lbrtool

	if [[ $1 == arm64 ]]; then
		"$LBR_ROOT/scripts/install-packages" cross
		need_arm64
		compiler=(aarch64-linux-gnu-gcc --sysroot="$ARM64_ROOT")
		objects=$dir/$(digest <<<"$LBR_ROOT")
	fi
	lock static
	mkdir -p "$dir"
	[[ -d $STATIC_DIR/zydis ]] || step zydis "fetching Debian's source of Zydis" fetch_zydis
	[[ -f $dir/libZydis.a ]] || step zydis "compiling Zydis" compile_zydis "$dir" "${compiler[@]}"

	# For x86-64, the objects are those of the usual build.
	[[ $1 == arm64 ]] || lock lbrtool
	step "static-$1" "building lbrtool for $1, as one file" env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL \
		make -C "$LBR_ROOT/tools/lbrtool" -j"$LBR_JOBS" OUT="$objects" CC="${compiler[*]}" \
		LDFLAGS="-L$dir" "$objects/lbrtool-static"
	cd "$LBR_ROOT/tools/lbrtool" || exit
	cmp -s "$objects/lbrtool-static" "$out" || publish "$objects/lbrtool-static" "$out"
)
