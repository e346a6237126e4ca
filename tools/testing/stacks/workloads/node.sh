# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Node, which sleeps below JavaScript that its JIT compiles.

start() {
	cat >script.js <<-'END'
		const fs = require('fs'), cell = new Int32Array(new SharedArrayBuffer(4));
		function descend(n) {
			if (n) return descend(n - 1) + 1;
			Atomics.wait(cell, 0, 0, 1);
			throw new Error();
		}
		while (fs.readSync(0, Buffer.alloc(1))) {
			for (let i = 0; i < 60; i++) try { descend(i); } catch {}
			fs.writeSync(1, '\n');
		}
	END
	serve node script.js
}
