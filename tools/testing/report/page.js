// SPDX-License-Identifier: GPL-2.0
// Uses the blocked-time page with a mouse and a keyboard. Usage: page.js PHASES HOSTILE EMPTY LARGE
'use strict';

const { is, withPage } = require('../lib/browser.js');

const [phases, hostile, empty, large] = process.argv.slice(2);
const LEAF_ROW = 3.5 * 19;

withPage(async page => {
	const describe = async (/** @type {string} */ id, /** @type {number} */ across,
				/** @type {number} */ down) => {
		await page.hover(await page.point(id, across, down));
		return page.text('tooltip');
	};
	const pictures = () => page.evaluate(
		'[...document.querySelectorAll("canvas")].map(canvas => canvas.toDataURL())');
	const changedSince = async (/** @type {string[]} */ before) =>
		(await pictures()).map((/** @type {string} */ now, /** @type {number} */ i) => now !== before[i]);

	await page.open(phases);
	const whole = await pictures();

	is('the totals are those of the recording',
	   await Promise.all(['total', 'count', 'sleeping', 'uninterruptible'].map(id => page.text(id))),
	   ['4 s', '400', '1 s', '3 s']);
	is('the flame graph has the wider function first', await describe('flame', 0.7, LEAF_ROW),
	   /^phase_two\n.*\n3 s, 75.0%, in 300 blocks$/);
	is('the timeline names the stack of a block', await describe('timeline', 0.3, 24),
	   '10 ms sleeping\nphase_one\n_start');
	is('the heat map has the blocks at their length', await describe('heatmap', 0.5, 67),
	   /^\d blocks\nof 10 ms to 20 ms$/);

	for (const chart of ['heatmap', 'timeline']) {
		await page.drag(await page.point(chart, 0.24, 8), await page.point(chart, 0.35, 8));
		is(`a range on the ${chart} redraws all three`, await changedSince(whole), [true, true, true]);
		is('the flame graph then holds that range alone', await describe('flame', 0.7, LEAF_ROW),
		   /^phase_one\n.*\n5\d\d ms, 100.0%/);
		await page.drag(await page.point('reset', 0.5, 8));
		is('reset brings back the whole', await changedSince(whole), [false, false, false]);
	}

	await page.drag(await page.point('flame', 0.9, LEAF_ROW));
	is('a click zooms in on a frame', await describe('flame', 0.1, LEAF_ROW), /^phase_one\n/);
	await page.send('Input.dispatchKeyEvent', { type: 'keyDown', key: 'Escape' });
	is('Escape zooms out', await describe('flame', 0.2, LEAF_ROW), /^phase_two\n/);

	await page.drag(await page.point('search', 0.5, 8));
	await page.send('Input.insertText', { text: 'SE_ONE' });
	is('search says how much matches', await page.text('matches'), '1 s match (25.0%)');
	is('and marks it in all three', await changedSince(whole), [true, true, true]);

	await page.open(hostile);
	is('hostile names add no element',
	   await page.evaluate('[document.scripts.length, document.images.length]'), [2, 0]);
	is('a thread named </script> is text', await describe('flame', 0.1, 1.5 * 19), /^<\/script>\n/);
	is('a hostile path is text', await describe('flame', 0.1, LEAF_ROW),
	   /^<img src=x>;\\x0a\\x1b]0;x\\x07\\xc3.so\+0x8\n/);

	await page.open(empty);
	is('a recording with no block says so', await page.text('warning'), /holds no block/);
	await page.open(large);
	is('merged blocks are all counted', await page.text('count'), '200,000');
});
