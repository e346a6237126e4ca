// SPDX-License-Identifier: GPL-2.0
// Node programs that hang in a synchronous call.
// Usage: script.js plain | large | optimized | discarded | child | busy
// Each prints the frames of Error.stack before "ready", except the last two.
'use strict';
const fs = require('fs');
const vm = require('vm');

const never = new Int32Array(new SharedArrayBuffer(4));

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) => sites.map(site => `${site.getFunctionName() ||
	'<anonymous>'} ${site.getFileName() || null}:${site.getLineNumber()}`).join(' < ');

function hang() {
	fs.writeSync(1, `${new Error().stack}\nready\n`), Atomics.wait(never, 0, 0);
}

class Handler {
	constructor() {
		this.größe = null;
		this.größe = this.读();
	}

	读() {
		[1].forEach(() => hang());
	}
}

const routes = {};

routes.home = function () {
	return new Handler();
};

function plain() {
	globalThis.routes = routes;
	setImmediate(function onRequest() {
		vm.runInThisContext('\r\n\r\nroutes.home()', { filename: 'made-up.js', lineOffset: 10 });
	});
}

// What comes just before and after each call is on another line.
function inner(action) {
	return action(
		never[0]) +
		never[0];
}

function middle(action) {
	return inner(action,
		never[0]) +
		never[0];
}

function outer(action) {
	return middle(action,
		never[0]) +
		never[0];
}

// It has so many variables that its bytecodes need wide operands, and its scope a table.
function large() {
	const names = Array.from({ length: 300 }, (_, i) => `v${i}`);

	vm.runInThisContext(`(function wide(next, last) {
		${names.map(name => `let ${name} = next.${name};`).join('\n')}
		const all = () => [${names}];
		return next(last,
			all()) +
			all();
	})`, 'large.js')(outer, hang);
}

// These need --allow-natives-syntax.
function natives(name) {
	return new Function('f', `%${name}(f)`);
}

// Two actions keep V8 from inlining either.
function optimized(action = hang) {
	[inner, middle, outer].forEach(natives('PrepareFunctionForOptimization'));
	[() => 1, () => 2].forEach(outer);
	natives('OptimizeFunctionOnNextCall')(outer);
	outer(action);
}

function discarded() {
	optimized(function discard() {
		natives('DeoptimizeFunction')(outer);
		hang();
	});
}

// The command ends when this process does.
function child() {
	fs.writeSync(1, 'ready\n');
	require('child_process').execSync(`tail --pid ${process.pid} -f /dev/null`);
}

function a2() {
	Atomics.wait(never, 0, 0, 2);
}

function a1() {
	a2();
}

function b1() {
	Atomics.wait(never, 0, new Array(10000).fill(0)[0], 2);
}

function churn() {
	a1();
	b1();
	setImmediate(churn);
}

function busy() {
	fs.writeSync(1, 'ready\n');
	churn();
}

({ plain, large, optimized, discarded, child, busy })[process.argv[2]]();
