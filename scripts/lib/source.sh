# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Upstream's source, and trees made of it, our patches and our own files.

# shellcheck source=scripts/lib/apt.sh
. "$(dirname "${BASH_SOURCE[0]}")/apt.sh"

# The suite in which Debian 12's keyring finds the newest released Linux.
MAINLINE_SUITE=trixie-backports

# use_linux 6.12|mainline: choose the source that all functions here work on.
use_linux() {
	linux_line=$1
	case $1 in
	6.12) LINUX_DIR=$LBR_CACHE/linux LINUX_TARBALL=/usr/src/linux-source-6.12.tar.xz ;;
	mainline) LINUX_DIR=$LBR_CACHE/mainline LINUX_TARBALL=$LBR_CACHE/mainline.tar.xz ;;
	*) bad_usage "no Linux '$1'; there are 6.12 and mainline" ;;
	esac
	PRISTINE=$LINUX_DIR/pristine
}

use_linux 6.12

# source_id: changes with the tarball.
source_id() {
	stat -L -c '%s-%Y' "$LINUX_TARBALL"
}

download_mainline() (
	local package

	scratch_dir
	cd "$SCRATCH" && open_apt "$SCRATCH/apt" amd64 deb "$MAINLINE_SUITE" &&
		package=$(newest_package linux-source- 'linux-source-[0-9]+\.[0-9]+') &&
		apt-get "${private_apt[@]}" download "$package" && dpkg-deb -x ./*.deb . &&
		publish "usr/src/$package.tar.xz" "$LINUX_TARBALL"
)

unpack_source() {
	rm -rf "$LINUX_DIR" && mkdir -p "$PRISTINE" &&
		# One graphics driver's register lists are a third of the bytes.
		tar -x -I 'xz -T0' -f "$LINUX_TARBALL" -C "$PRISTINE" --no-same-owner \
			--strip-components=1 --exclude='*/drm/amd/include/asic_reg'
}

has_source() {
	[[ -f $LINUX_TARBALL ]] && stamp_is "$PRISTINE.stamp" "$(source_id)"
}

# need_source: make sure of $PRISTINE. A new tarball discards all trees and objects.
need_source() (
	has_source && return
	lock "source-$linux_line"
	has_source && return
	[[ -f $LINUX_TARBALL || $linux_line != mainline ]] ||
		step source-mainline "downloading Debian's newest Linux" download_mainline
	[[ -f $LINUX_TARBALL ]] ||
		die "$LINUX_TARBALL is missing; run scripts/install-packages rig"
	step "source-$linux_line" "unpacking $LINUX_TARBALL" unpack_source
	source_id >"$PRISTINE.stamp"
)

# The directories of patches/ that hold a series, in the order in which they apply.
# shellcheck disable=SC2034 # for those who source this
ALL_SERIES=(linux perf-fixes perf lbrtool)

# backport_of PATCH: the file that adapts it to the Linux in use, if there is one.
backport_of() {
	local file=$LBR_ROOT/patches/$linux_line/${1##*/}

	[[ ! -f $file || $file == "$1" ]] || echo "$file"
}

# series DIRECTORY...: the paths of their patches, in order. Some are only for 6.12.
series() {
	local dir name

	for dir in "${@/#/$LBR_ROOT/patches/}"; do
		[[ -f $dir/series ]] || continue
		while read -r name _ || [[ $name ]]; do
			if [[ -z $name || $name == '#'* ]]; then
				continue
			elif [[ -f $dir/$name || ! -f $dir/../6.12/$name ]]; then
				echo "$dir/$name"
			else
				backport_of "$dir/$name"
			fi
		done <"$dir/series"
	done
}

# patched_files PATCH...: the files that the patches and their backports touch.
patched_files() {
	local patch backports

	mapfile -t backports < <(for patch; do backport_of "$patch"; done)
	grep -s -h -E '^(--- a|\+\+\+ b)/' "$@" "${backports[@]}" /dev/null |
		sed -E 's,^.{6}|\t.*,,g' | sort -u || true
}

# overlay_files DIRECTORY...: our own files below those directories of the checkout.
overlay_files() (
	local dir

	cd "$LBR_ROOT" || exit
	for dir; do
		[[ ! -e $dir ]] || find "$dir" -type f ! -name '.*' ! -name '*~' \
			! -name '*.orig' ! -name '*.rej' ! -name '*.o'
	done | LC_ALL=C sort
)

# copy_files FROM TO: copy those of the files named on standard input that exist.
copy_files() (
	local to file files=()

	mkdir -p "$2" && to=$(realpath "$2") && cd "$1" || exit
	while read -r file; do
		[[ ! -f $file ]] || files+=("$file")
	done
	((${#files[@]} == 0)) || cp --parents -t "$to" -- "${files[@]}"
)

# backported PATCH BACKPORT: the patch without the hunks that the backport names in lines of the
# form "Drops: FILE NUMBER...", and then the backport's own.
backported() {
	awk 'NR == FNR { if ($1 == "Drops:") for (i = 3; i <= NF; i++) dropped[$2, $i]; next }
	     /^diff --git/ { file = substr($3, 3); hunk = 0; head = "" }
	     /^@@/ { hunk++ }
	     !hunk { head = head $0 "\n"; next }
	     !((file, hunk) in dropped) { printf "%s%s\n", head, $0; head = "" }' "$2" "$1"
	cat "$2"
}

# apply_patch DIRECTORY PATCH
apply_patch() {
	local backport

	[[ -f $2 ]] || die "${2#"$LBR_ROOT"/} is in its series but does not exist"
	backport=$(backport_of "$2")
	patch -d "$1" -p1 --silent --force --fuzz=1 --no-backup-if-mismatch --reject-file=- >&2 \
		< <(if [[ $backport ]]; then backported "$2" "$backport"; else cat "$2"; fi)
}

# stage_patches STAGE BASE SERIES...: add to STAGE, which has our own files, those of the tree
# BASE that the patches touch, and patch them. BASE is only read.
stage_patches() {
	local patches patch

	mapfile -t patches < <(series "${@:3}")
	patched_files "${patches[@]}" | copy_files "$2" "$1"
	for patch in "${patches[@]}"; do
		apply_patch "$1" "$patch" ||
			die "${patch#"$LBR_ROOT"/} does not fit $2, which was left as it was"
	done
}

# stage STAGE SERIES DIRECTORY...: write to STAGE all that SERIES, a list of words, and our
# files below the directories change in the pristine source.
stage() {
	overlay_files "${@:3}" | copy_files "$LBR_ROOT" "$1"
	# shellcheck disable=SC2086 # a list of words
	stage_patches "$1" "$PRISTINE" $2
}

# list_files DIRECTORY [FIND-TEST...]
list_files() {
	find "$1" -type f "${@:2}" -printf '%P\n' | LC_ALL=C sort
}

# hash_files DIRECTORY [FIND-TEST...]: a hash for each file, with its name.
hash_files() {
	list_files "$@" | (cd "$1" && xargs -r -d '\n' sha256sum)
}

# replace_file FILE DESTINATION: unlink first, as trees share inodes with $PRISTINE.
replace_file() {
	cmp -s "$1" "$2" || { mkdir -p "${2%/*}" && cp --remove-destination "$1" "$2"; }
}

# sync_tree TREE STAGE: make TREE the pristine source with STAGE on top. Only
# files whose content changes are touched, so that make rebuilds no more.
sync_tree() {
	local tree=$1 stage=$2 changed=$1.changed file

	if [[ ! -f $changed ]]; then
		rm -rf "$tree"
		cp -al "$PRISTINE" "$tree"
	fi
	# Noted beforehand, so that an interrupted run is undone by the next.
	list_files "$stage" >>"$changed"
	while read -r file; do
		if [[ -f $stage/$file ]]; then
			replace_file "$stage/$file" "$tree/$file"
		elif [[ -f $PRISTINE/$file ]]; then
			replace_file "$PRISTINE/$file" "$tree/$file"
		else
			rm -f "$tree/$file"
		fi
	done < <(sort -u "$changed")
	list_files "$stage" >"$changed"
}
