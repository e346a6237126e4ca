#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lbrtool's Check programs, its manual page and its completion.
# shellcheck source=tools/testing/lib/show.sh
. "$(dirname "$0")/../lib/show.sh"

source_dir=$LBR_ROOT/tools/lbrtool
build_lbrtool

build_unit_tests() (
	lock lbrtool
	make -s -C "$source_dir" tests
)

unit_tests() {
	CK_TAP_LOG_FILE_NAME=- CK_VERBOSITY=silent make -s -C "$source_dir" check | grep -v '^1\.\.'
	return "${PIPESTATUS[0]}"
}
must build_unit_tests
relay "unit tests" unit_tests

# complete_line WORD...: what bash offers for the last word.
complete_line() {
	(
		# shellcheck source=tools/lbrtool/lbrtool.bash
		. "$source_dir/lbrtool.bash"
		COMP_WORDS=("$LBRTOOL" "$@") COMP_CWORD=$#
		_lbrtool
		echo "${COMPREPLY[*]}"
	)
}

manual=$(sed 's/\\-/-/g' "$source_dir/lbrtool.1")
commands=$("$LBRTOOL" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
like "--help lists the commands" "$commands" '^show$'
for command in $commands; do
	run "$LBRTOOL" "$command" --help
	like "$command --help has examples" "$status $(grep Example <<<"$out")" '^0 Example'
	section=$(sed -n "/^\.SS.*\b$command\b/,/^\.S[SH]/p" <<<"$manual")
	options=$(complete_line "$command" --)
	documented=()
	for option in $options; do
		[[ -z $section || ($option != --help && $section != *"$option"*) ]] ||
			documented+=("$option")
	done
	is "the manual page has all of $command" "${documented[*]}" "$options"
done
is "commands are completed" "$(complete_line s)" 'status show'
is "options are completed" "$(complete_line show --no)" --no-lines
is "values are completed" "$(complete_line arm --mode b)" 'branches bts'
like "process ids are completed" " $(complete_line show $$) " " $$ "
