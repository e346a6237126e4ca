# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # source.sh and apt.sh set the variables
# Debian's packaged kernels, unpacked into the cache and never installed.

DEBIAN_MODULES=(virtio_pci virtio_console 9pnet_virtio 9p overlay fuse msr
	unix_diag tcp_diag udp_diag veth)

# add_module NAME: put it in modules/, numbered after those that it needs.
add_module() {
	local file needs need

	file=$(find lib/modules -name "$1.ko*" -print -quit)
	# One that is not there is built in.
	[[ $file && ! -e $1.ko ]] || return 0
	xz -d -c -f "$file" >"$1.ko" || return
	needs=$(tr '\0' '\n' <"$1.ko" | sed -n 's/^depends=//p')
	for need in ${needs//,/ }; do
		add_module "$need" || return
	done
	cp "$1.ko" "modules/$((100 + module_count++))-$1.ko"
}

# unpack_debian_kernel VERSION ARCHITECTURE: into the current directory.
unpack_debian_kernel() {
	local package module module_count=0

	open_apt "$PWD/apt" "$2" deb &&
		package=$(newest_package "linux-image-$1." \
			"linux-image-$1\.[0-9]+(-[0-9]+|\+deb[0-9]+|\+bpo)-$2-unsigned") &&
		apt-get "${private_apt[@]}" download "$package" && dpkg-deb -x ./*.deb . &&
		mkdir modules || return
	[[ -d lib/modules ]] || ln -s usr/lib lib
	for module in "${DEBIAN_MODULES[@]}"; do
		add_module "$module" || return
	done
	find modules | cpio --quiet -o -H newc >modules.cpio
}

# fetch_debian_kernel NAME VERSION ARCHITECTURE
fetch_debian_kernel() (
	local out=$LBR_CACHE/out/$1

	lock "$1"
	stamp_is "$out/stamp" "${DEBIAN_MODULES[*]}" && return
	scratch_dir
	cd "$SCRATCH" || exit
	step "$1" "downloading and unpacking Debian's Linux $2 for $3" unpack_debian_kernel "$2" "$3"
	publish boot/config-* "$out/config"
	publish modules.cpio "$out/modules.cpio"
	publish boot/vmlinuz-* "$out/bzImage"
	echo "${DEBIAN_MODULES[*]}" >"$out/stamp"
)
