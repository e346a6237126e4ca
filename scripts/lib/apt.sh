# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Packages that are unpacked into the cache and never installed. They come through an apt state
# of our own, so the system's lists stay as they are, and no privilege is needed.

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# debian_sources deb|deb-src [SUITE]: the system's Debian sources, or SUITE on the same mirror.
debian_sources() {
	local wanted=('Origin: Debian' 'Identifier: Packages')

	[[ ! ${2-} ]] || wanted+=('Label: Debian')
	apt-get indextargets "${wanted[@]}" \
		--format "$1 [signed-by=$DEBIAN_KEYRING] \$(REPO_URI) ${2:-\$(RELEASE)} main" |
		sort -u | grep . || die "apt knows no Debian archive; run 'apt-get update' on Debian 12"
}

# open_apt DIRECTORY ARCHITECTURE deb|deb-src [SUITE]: set $private_apt to the options with which
# apt-get and apt-cache see those sources, and a machine that has nothing installed.
open_apt() {
	mkdir -p "$1"/{lists/partial,archives/partial,parts} || return
	(debian_sources "${@:3}") >"$1/sources.list" || return
	private_apt=(
		-o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/parts"
		-o "Dir::State::Lists=$1/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$1"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o Debug::NoLocking=true
		-o Acquire::Languages=none -o Acquire::Retries=3
	)
	apt-get "${private_apt[@]}" update
}

# newest_package PREFIX REGEX: of those in $private_apt's sources whose names match both.
newest_package() {
	apt-cache "${private_apt[@]}" pkgnames "$1" | grep -E -x "$2" | sort -V | tail -n 1 | grep . ||
		{ echo "Debian has no package named like $2" >&2 && return 1; }
}
