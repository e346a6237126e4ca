#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The fuzzers' seeds, and no more, under ASan and UBSan: the same at each run.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

relay seeds make -s -C "$LBR_ROOT/tools/lbrtool" O="$TAP_TMP" fuzz SECONDS=0
