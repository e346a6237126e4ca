# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The whole work as a series. Below its "---", a patch names those of our own
# files that join it, in lines of the form "Files: PATH-OR-GLOB...". With a line
# "Paragraphs: WORD", it adds the paragraphs of our Kconfig and Makefile that have WORD.

BUILD_FILES=(kernel/events/lbr_stack/{Kconfig,Makefile})

# What belongs in a kernel tree. The rig does not.
UPSTREAM_DIRS=(arch fs include kernel Documentation
	tools/lbrtool tools/perf tools/testing/selftests)

# upstream_files: our files there, less build output. Needs $SCRATCH, but no .git.
upstream_files() {
	git init -q --bare "$SCRATCH/empty.git"
	git -C "$LBR_ROOT" --git-dir="$SCRATCH/empty.git" --work-tree=. -c core.quotePath=false \
		ls-files --others --exclude-standard --exclude=.lint-flags -- "${UPSTREAM_DIRS[@]}"
}

# assign_files: set $patches, and $files_of[PATCH] to a line for each file that
# joins it. A file joins the first patch that names it.
assign_files() {
	local -A taken=()
	local files patch patterns pattern file found unclaimed=()
	declare -g -A files_of=()

	mapfile -t patches < <(series "${ALL_SERIES[@]}")
	((${#patches[@]})) || die "patches/linux/series names no patch"
	mapfile -t files < <(upstream_files)
	for patch in "${patches[@]}"; do
		files_of[$patch]=
		read -r -d '' -a patterns < <(sed -n 's/^Files://p' "$patch") || true
		for pattern in "${patterns[@]}"; do
			found=
			for file in "${files[@]}"; do
				# shellcheck disable=SC2053 # it is a glob
				[[ $file == $pattern || $file == ${pattern%/}/* ]] || continue
				found=1
				[[ ${taken[$file]-} ]] || files_of[$patch]+=$file$'\n'
				taken[$file]=1
			done
			[[ $found ]] || die "${patch#"$LBR_ROOT"/} names $pattern, which matches no file"
		done
	done
	for file in "${files[@]}"; do
		[[ ${taken[$file]-} ]] || unclaimed+=("$file")
	done
	((${#unclaimed[@]} == 0)) ||
		die "no patch has these files; name them in a 'Files:' line: ${unclaimed[*]}"
}

# start_steps DIRECTORY: fill it with the pristine files that the series edits.
start_steps() {
	patched_files "${patches[@]}" | copy_files "$PRISTINE" "$1"
}

# later_words PATCH: those of the "Paragraphs:" lines in the patches that follow it.
later_words() {
	local patch is_later=

	for patch in "${patches[@]}"; do
		[[ ! $is_later ]] || sed -n 's/^Paragraphs: //p' "$patch"
		[[ $patch != "$1" ]] || is_later=1
	done
}

# apply_step DIRECTORY PATCH
apply_step() {
	local file words

	copy_files "$LBR_ROOT" "$1" <<<"${files_of[$2]}"
	apply_patch "$1" "$2" || die "${2#"$LBR_ROOT"/} does not fit $PRISTINE"
	words=$(later_words "$2" | paste -s -d '|')
	for file in "${BUILD_FILES[@]}"; do
		[[ ! -f $1/$file ]] || awk -v RS= -v later="$words" \
			'!later || $0 !~ later { printf "%s%s\n", (kept++ ? "\n" : ""), $0 }' \
			"$LBR_ROOT/$file" >"$1/$file"
	done
}
