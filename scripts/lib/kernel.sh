# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # source.sh and apt.sh set the variables
# Configuring and building the rig's kernels.

KERNEL_CONFIGS=$LBR_ROOT/tools/testing/lbrvm/configs
KERNEL_OVERLAY=(arch fs include kernel)
# BTF needs only types, and tracking variables is most of what -g costs.
KERNEL_CFLAGS='-fno-var-tracking'

# kmake TREE OBJECTS ARGUMENT...: kbuild, untouched by the make that called us.
kmake() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL \
		KBUILD_BUILD_USER=lbrvm KBUILD_BUILD_HOST=lbrvm \
		make -C "$1" O="$2" -j"$LBR_JOBS" KCFLAGS="$KERNEL_CFLAGS" "${@:3}"
}

# merge_fragments FILE...: their options, the last word on each winning.
merge_fragments() {
	awk 'match($0, /^(# )?CONFIG_[A-Za-z0-9_]+/) {
		name = substr($0, RSTART, RLENGTH)
		sub(/^# /, "", name)
		line[name] = $0
	} END { for (name in line) print line[name] }' "$@" | LC_ALL=C sort
}

# wanted_options NAME. The kernel "check" is never linked: it is where
# objects are compiled with other flags, without disturbing the rest.
wanted_options() {
	local fragments=("$KERNEL_CONFIGS/base.config")

	[[ $1 == stock || -z $(series linux) ]] || fragments+=("$KERNEL_CONFIGS/patched.config")
	[[ $1 != debug ]] || fragments+=("$KERNEL_CONFIGS/debug.config")
	[[ $linux_line != mainline ]] || fragments+=("$KERNEL_CONFIGS/mainline.config")
	[[ $1 != mainline-small ]] || fragments+=("$KERNEL_CONFIGS/mainline-small.config")
	[[ $1 =~ ^(stock|patched|mainline)$ ]] || fragments+=("$KERNEL_CONFIGS/no-btf.config")
	merge_fragments "${fragments[@]}"
}

# configure TREE OBJECTS WANTED [MAKE-ARGUMENT...]: turn on the options in the
# file WANTED and no others. Fails if Kconfig drops one.
configure() {
	local lost

	kmake "$1" "$2" "${@:4}" KCONFIG_ALLCONFIG="$3" allnoconfig || return
	lost=$(grep '^CONFIG' "$3" | grep -v -x -F -f "$2/.config") || return 0
	printf 'Kconfig dropped these options; add what they depend on:\n%s\n' "$lost"
	return 1
}

# kernel_tree NAME
kernel_tree() {
	if [[ $1 == stock ]]; then echo "$PRISTINE"; else echo "$LINUX_DIR/$1"; fi
}

# stage_kernel NAME: gather in $SCRATCH all that the kernel NAME is made from.
stage_kernel() {
	mkdir -p "$SCRATCH/stage"
	[[ $1 == stock ]] || stage "$SCRATCH/stage" linux "${KERNEL_OVERLAY[@]}"
	wanted_options "$1" >"$SCRATCH/options"
}

# kernel_key [FIND-TEST...]: a hash of what stage_kernel gathered, and the tools.
kernel_key() {
	{
		source_id
		gcc --version
		echo "$KERNEL_CFLAGS"
		cat "$SCRATCH/options"
		hash_files "$SCRATCH/stage" "$@"
	} | digest
}

# prepare_kernel NAME: bring the tree and .config up to what was staged.
prepare_kernel() {
	local objects=$LINUX_DIR/objects-$1 tree key

	tree=$(kernel_tree "$1")
	[[ $1 == stock ]] || sync_tree "$tree" "$SCRATCH/stage"
	key=$(kernel_key -name 'Kconfig*')
	stamp_is "$objects.configured" "$key" && return
	rm -f "$objects.configured"
	step "$1" "configuring the $1 kernel" configure "$tree" "$objects" "$SCRATCH/options"
	echo "$key" >"$objects.configured"
}

# build_kernel NAME: build and publish it, unless its inputs are unchanged.
build_kernel() (
	local objects=$LINUX_DIR/objects-$1 out=$LBR_CACHE/out/$1 key

	scratch_dir
	stage_kernel "$1"
	key=$(kernel_key ! -path '*/Documentation/*')
	stamp_is "$out/stamp" "$key" && return
	lock kernel
	lock "kernel-$1"
	stamp_is "$out/stamp" "$key" && return

	prepare_kernel "$1"
	step "$1" "building the $1 kernel (some minutes, the first time)" \
		kmake "$(kernel_tree "$1")" "$objects" bzImage
	grep -E -A6 'warning:|WARN.*lbr' "$LBR_CACHE/logs/$1.log" >&2 || true
	rm -f "$out/stamp"
	publish "$objects/.config" "$out/config"
	publish "$objects/vmlinux" "$out/vmlinux"
	publish "$objects/arch/x86/boot/bzImage" "$out/bzImage"
	echo "$key" >"$out/stamp"
)

# build_kernel_targets NAME MAKE-ARGUMENT...: some objects, with output shown.
build_kernel_targets() (
	scratch_dir
	lock "kernel-$1"
	stage_kernel "$1"
	prepare_kernel "$1"
	kmake "$(kernel_tree "$1")" "$LINUX_DIR/objects-$1" -s "${@:2}"
)
