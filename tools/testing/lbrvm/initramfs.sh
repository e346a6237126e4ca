# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # the launcher sets the variables
# The initramfs of one boot: busybox, the scripts of guest/, and their settings.

# quote WORD...: prints each word, quoted for busybox's shell.
quote() {
	local word

	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
}

setting() {
	printf '%s=%s\n' "$1" "$(quote "$2")"
}

guest_settings() {
	local out=$LBR_CACHE/out name rows=24 columns=80 perf=patched ours=patched theirs=stock
	local environment=(HOME=/run/lbrvm/home USER=root SHELL=/bin/bash LANG=C.UTF-8
		PATH=/run/lbrvm/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin)

	for name in $(compgen -e); do
		[[ ! $name =~ ^(LBR_.*|CI|TERM)$ ]] || environment+=("$name=${!name}")
	done
	[[ $kernel =~ ^(patched|debug|mainline-small)$ ]] || perf=stock
	[[ $kernel != mainline ]] || perf=mainline ours=mainline theirs=mainline-stock
	[[ $stdin != terminal ]] || read -r rows columns < <(stty size)

	setting cwd "$cwd"
	setting root "$root"
	setting stdin "$stdin"
	setting rows "$rows"
	setting columns "$columns"
	setting perf "$out/perf-$perf/perf"
	setting perf_stock "$out/perf-$theirs/perf"
	setting perf_patched "$out/perf-$ours/perf"
	setting lbrtool "$lbrtool"
	setting counters "$counters"
	echo "set -- /usr/bin/env -i $(quote "${environment[@]}" "${command[@]}")"
}

# write_initramfs FILE
write_initramfs() {
	local files=$SCRATCH/initramfs modules=$LBR_CACHE/out/$kernel/modules.cpio

	mkdir "$files"
	install -m 755 "$busybox" "$HERE"/guest/{init,run-command} "$files"
	[[ $arch != arm64 ]] || cp "$lbrtool" "$files"
	guest_settings >"$files/settings"
	list_files "$files" | cpio --quiet -o -H newc -R 0:0 -D "$files" >"$1"
	[[ ! -f $modules ]] || cat "$modules" >>"$1"
}
