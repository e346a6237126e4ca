#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs each fuzzer on its seed files under ASan and UBSan. It makes no random input, so every
# run is the same.

# shellcheck source=tools/testing/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

relay seeds make -s -C "$LBR_ROOT/tools/lbrtool" O="$TAP_TMP" fuzz SECONDS=0
