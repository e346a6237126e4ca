# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # source.sh and apt.sh set the variables
# Debian's arm64 packages, unpacked: the libraries to link with, and an arm64 guest's files.

ARM64_ROOT=$LBR_CACHE/arm64/root
ARM64_PACKAGES=(
	libbpf-dev libbz2-dev libc6-dev libdw-dev libelf-dev libiberty-dev liblzma-dev libncurses-dev
	libzstd-dev libzydis-dev zlib1g-dev
	base-files bash busybox-static coreutils dash grep ncurses-base procps python3 sed util-linux
)

# unpack_arm64 PACKAGE...: with all that they depend on.
unpack_arm64() (
	local dir deb link

	scratch_dir
	open_apt "$SCRATCH" arm64 deb &&
		apt-get "${private_apt[@]}" install -y --download-only --no-install-recommends "$@" || exit
	mkdir -p "$ARM64_ROOT"/{dev,proc,run,sys,tmp,var/tmp,usr/{bin,lib,sbin}} && cd "$ARM64_ROOT" || exit
	for dir in bin lib sbin; do
		ln -s -f -n "usr/$dir" "$dir"
	done
	for deb in "$SCRATCH"/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x --keep-directory-symlink --no-same-owner --exclude=./usr/share/{doc,locale,man} || exit
	done
	# The linker follows these on the host.
	find usr/lib -type l -lname '/*' | while read -r link; do
		ln -s -f -n -r ".$(readlink "$link")" "$link"
	done
)

# need_arm64 [PACKAGE...]: those, beside the usual ones.
need_arm64() (
	local missing

	lock arm64-root
	mkdir -p "$ARM64_ROOT"
	touch "$ARM64_ROOT.packages"
	mapfile -t missing < <(printf '%s\n' "${ARM64_PACKAGES[@]}" "$@" |
		grep -v -x -F -f "$ARM64_ROOT.packages")
	((${#missing[@]})) || return 0
	step arm64-root "unpacking Debian's arm64 packages" unpack_arm64 "${missing[@]}"
	printf '%s\n' "${missing[@]}" >>"$ARM64_ROOT.packages"
)
