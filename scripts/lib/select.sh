# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# select_scripts DIRECTORY SUFFIX [NAME...]: find each DIRECTORY/AREA/NAME.SUFFIX. Sets
# script_of[NAME] to its path, and $selected to the names given, or else to all names.
select_scripts() {
	local dir=$1 suffix=$2 all script name
	declare -g -A script_of=()

	shift 2
	for script in "$dir"/*/*."$suffix"; do
		[[ -f $script ]] || die "there is nothing to run in $dir"
		name=$(basename "$script" ".$suffix")
		[[ ! ${script_of[$name]-} ]] || die "${script_of[$name]} and $script share a name"
		script_of[$name]=$script
	done
	mapfile -t all < <(printf '%s\n' "${!script_of[@]}" | LC_ALL=C sort)
	selected=("${all[@]}")
	(($# == 0)) || selected=("$@")
	for name in "${selected[@]}"; do
		[[ $name && ${script_of[$name]-} ]] || bad_usage "no '$name'; there are: ${all[*]}"
	done
}
