// SPDX-License-Identifier: GPL-2.0
// node page.js trace|crash FILE: the page of ./calls, or that of a crash of ./smash.
'use strict';

const { is, withPage } = require('../lib/browser.js');

const [kind, file] = process.argv.slice(2);

/** @param {string} name the middle of its first run that is in view, as arguments for point() */
const locate = name => `(() => {
	const depth = rows.findIndex(row => row.some(span => span.func.name === '${name}'));
	const span = rows[depth].find(span => span.func.name === '${name}' && span.end > shown.start);

	return [((span.start + span.end) / 2 - shown.start) / (shown.end - shown.start),
		(depth + 0.5) * ROW_HEIGHT];
})()`;

/** @param {any} page */
async function testTrace(page) {
	/** @param {string} name */
	const pointAt = async name => page.point('chart', ...await page.evaluate(locate(name)));
	const width = () => page.evaluate('shown.end - shown.start');
	const hot = () => page.evaluate(
		'[...byId("functions").rows].map(row => `${row.cells[1].textContent} ${row.cells[0].textContent}`)');

	const whole = await width();

	is('the page has the thread', await page.text('thread'), /^calls \(\d+\): [\d,]+ branches$/);
	is('and its hot branches', await page.text('branches'), /600round_of_work\+0x\w+ → produce/);
	await page.drag(await pointAt('main'));
	is('a click zooms to the call', await width() < whole / 2, true);
	await page.drag(await pointAt('round_of_work'));
	is('the histogram follows the range', await hot(),
	   ['round_of_work 90', 'produce 30', 'consume 30']);
	await page.hover(await pointAt('consume'));
	is('a tooltip names the function', await page.text('tooltip'), /^consume\n1 branches/);
	await page.drag(await page.point('chart', 0.2, 5), await page.point('chart', 0.6, 5));
	is('dragging selects a range', await width(), 60);
	await page.drag(await page.point('reset', 0.5, 8));
	is('the button shows all again', await width(), whole);
}

/** @param {any} page */
async function testCrash(page) {
	is('a crash is stated', await page.text('crash'), /SIGSEGV.*copy_name\+0x\w+ returned to 0x0/);
	is('a hostile name stays text', await page.text('thread'), /^<!--<script>" \(/);
}

withPage(async page => {
	await page.open(file);
	await (kind === 'trace' ? testTrace : testCrash)(page);
});
