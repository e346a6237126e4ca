# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each linter is a pair of functions of one file, run at the top of the checkout:
# lint_NAME checks it, and inputs_NAME prints all that the verdict depends on.

# checkpatch FILES ARGUMENT...: FILES, a line each, are those that it will see.
checkpatch() {
	local options=()

	# User space has to call libelf, Check, zstd and QEMU by the names they have.
	grep -q -v '^tools/' <<<"$1" ||
		options=(--ignore CAMELCASE --typedefsfile "$LBR_ROOT/scripts/lib/library-types.txt")
	# Without GIT_DIR, it would take this repository for the kernel's.
	GIT_DIR=/nonexistent perl "$PRISTINE/scripts/checkpatch.pl" --root "$PRISTINE" \
		--strict --quiet --show-types --no-summary --color=never "${options[@]}" "${@:2}"
}

inputs_checkpatch() {
	source_id
	cat "$1" scripts/lib/library-types.txt
}

lint_checkpatch() {
	checkpatch "$1" --file "$1"
}

inputs_patch() {
	inputs_checkpatch "$1"
}

# The sign-off is the submitter's to add.
lint_patch() {
	checkpatch "$(patched_files "$1" | grep -v -x MAINTAINERS)" --no-signoff "$1"
}

# Any script may source a library, so a change to one checks them all again.
inputs_shellcheck() {
	shellcheck --version
	cat "$1" scripts/lib/*.sh tools/testing/lib/*.sh
}

lint_shellcheck() {
	shellcheck --external-sources --source-path=SCRIPTDIR --source-path="$LBR_ROOT" "$1"
}

# compiler_flags FILE: set $flags. The nearest .lint-flags above FILE adds to
# them: it is run by bash, in its directory, with FILE's full path as $1.
compiler_flags() {
	local dir=$1 more=

	while [[ $dir == */* ]]; do
		dir=${dir%/*}
		[[ -f $dir/.lint-flags ]] || continue
		more=$(cd "$dir" && bash -e .lint-flags "$LBR_ROOT/$1") || return
		break
	done
	read -r -d '' -a flags <<<"$more" || true
	[[ $more == *-D_GNU_SOURCE* ]] || flags+=(-D_GNU_SOURCE=)
	flags=(-std=gnu11 -Wall -Wextra "${flags[@]}"
		-idirafter "$LBR_ROOT/include/uapi" -isystem "$PRISTINE/tools/testing/selftests")
}

inputs_tidy() {
	local flags

	compiler_flags "$1" || return
	clang-tidy --version
	cat .clang-tidy
	{ echo "${flags[*]}" && clang -E -C -P -w "${flags[@]}" "$1"; } | sed "s,$LBR_ROOT,,g"
}

lint_tidy() {
	local flags

	compiler_flags "$1" || return
	clang-tidy --quiet --config-file=.clang-tidy \
		--header-filter="^($LBR_ROOT/|tools/)" "$1" -- "${flags[@]}"
}

inputs_layers() {
	cat scripts/check-layers "$1/Makefile"
	find "$1" -name '*.[ch]' -exec sha256sum {} + | sort
}

lint_layers() {
	scripts/check-layers "$1"
}

inputs_pyflakes() {
	cat "$1"
}

lint_pyflakes() {
	pyflakes3 "$1"
}

inputs_rst() {
	cat "$1"
}

lint_rst() {
	rst2pseudoxml --report=warning --exit-status=warning "$1" /dev/null
}

# The manual's pages refer to each other, so Sphinx reads them together.
inputs_manual() {
	hash_files "$1"
}

lint_manual() (
	scratch_dir
	/usr/bin/python3 -m sphinx -C -q -W --keep-going -b dummy "$1" "$SCRATCH"
)

inputs_kernel() (
	scratch_dir
	stage_kernel check
	kernel_key
	sparse --version
)

# W=1 and sparse, for all our kernel files. What they say of upstream's is not ours.
lint_kernel() (
	local objects

	scratch_dir
	mapfile -t objects < <(overlay_files "${KERNEL_OVERLAY[@]}" | sed -n 's/\.c$/.o/p')
	if ! (build_kernel_targets check W=1 C=2 "${objects[@]}") >"$SCRATCH/log" 2>&1; then
		tail -n 60 "$SCRATCH/log"
		exit 1
	fi
	! grep -E 'warning:|error:' "$SCRATCH/log" |
		grep -F -f <(overlay_files "${KERNEL_OVERLAY[@]}")
)

# A page's scripts share one scope, so they are type-checked together.
PAGE_SCRIPTS=("page flame time-charts blocked*" "page history")

inputs_pages() {
	tsc --version
	hash_files "$1"
}

lint_pages() (
	local page names

	cd "$1" || exit
	for page in "${PAGE_SCRIPTS[@]}"; do
		# shellcheck disable=SC2206 # several words, which may be patterns
		names=(${page// /.js }.js)
		tsc --allowJs --checkJs --noEmit --skipLibCheck --target es2020 --typeRoots . \
			"${names[@]}" || exit
	done
)

inputs_node() {
	cat "$1"
}

lint_node() {
	node --check "$1"
}
