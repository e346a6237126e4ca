// SPDX-License-Identifier: GPL-2.0
// Uses the blocked-time page on a real recording, at 1280x720, and compares what it says
// with the trace format's list of the same blocks.
// Usage: page-use.js PAGE TRACE [SCREENSHOT-PREFIX]
'use strict';

const fs = require('fs');
const { is, withPage } = require('../lib/browser.js');

const [file, traceFile, screenshots] = process.argv.slice(2);
const GUTTER = 160;
const KEY_CODES = { Tab: 9, Enter: 13, Escape: 27, ' ': 32, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 };
const SHIFT = 8;
const UNITS = { s: 1e9, ms: 1e6, 'µs': 1e3, ns: 1 };

const events = JSON.parse(fs.readFileSync(traceFile, 'utf8')).traceEvents;
const slices = events.filter(event => event.ph === 'X' && event.cat !== 'wakeup')
	.map(event => ({ ...event, length: Math.round(event.dur * 1000) }));
const blocks = slices.filter(slice => slice.args);
const inFsync = blocks.filter(block => /;fsync(;|$)/.test(block.args.stack));
const onDisk = inFsync.find(block => block.cat === 'uninterruptible' && block.args.woken_by);
const idler = blocks.find(block => block.args.stack.startsWith('fsync-idler;'));
const threaded = blocks.find(block => block.pid !== block.tid);

const sum = list => list.reduce((total, slice) => total + slice.length, 0);
const nanoseconds = text => parseFloat(text) * UNITS[text.split(' ')[1]];

/** The page gives three digits. */
function isAbout(what, text, wanted) {
	is(what, Math.abs(nanoseconds(text) - wanted) <= wanted / 100 + 1000 ? 'close' : `${text}, not ${wanted} ns`,
	   'close');
}

/** Page code for a copy of a canvas. Chromium warns if the pixels of the original are read often. */
const readableCopy = id => `(() => {
	const copy = new OffscreenCanvas(${id}.width, ${id}.height).getContext('2d', { willReadFrequently: true });

	copy.drawImage(${id}, 0, 0);
	return copy;
})()`;

class User {
	constructor(page) {
		this.page = page;
	}

	async press(key, modifiers = 0) {
		const common = { key, modifiers, windowsVirtualKeyCode: KEY_CODES[key] };
		const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;

		await this.page.send('Input.dispatchKeyEvent', { type: 'keyDown', text, ...common });
		await this.page.send('Input.dispatchKeyEvent', { type: 'keyUp', ...common });
	}

	async tabTo(id) {
		for (let i = 0; i < 80 && await this.page.evaluate('document.activeElement.id') !== id; i++)
			await this.press('Tab');
	}

	async search(text) {
		await this.page.drag(await this.page.point('search', 0.3, 8));
		await this.press('Escape');
		await this.page.send('Input.insertText', { text });
	}

	choose(id, value) {
		return this.page.evaluate(`{ const menu = document.getElementById('${id}');
			menu.value = '${value}'; menu.dispatchEvent(new Event('change')); }`);
	}

	/** Runs a statement that moves in the history, and waits until the page has followed. */
	navigate(statement) {
		return this.page.send('Runtime.evaluate', { awaitPromise: true, expression:
			`new Promise(done => { addEventListener('hashchange', () => done(), { once: true }); ${statement} })` });
	}

	/** Follows a link to a view of the page. */
	go(fields) {
		return this.navigate(`location.hash = ${JSON.stringify(`${new URLSearchParams(fields)}&link=${Math.random()}`)}`);
	}

	async fields() {
		return new URLSearchParams(await this.page.evaluate('location.hash.slice(1)'));
	}

	pictures() {
		return this.page.evaluate('[...document.querySelectorAll("canvas")].map(canvas => canvas.toDataURL())');
	}

	async changedSince(before) {
		return (await this.pictures()).map((now, i) => now !== before[i]);
	}

	async pointAt(id, x, y) {
		const corner = await this.page.point(id, 0, y);

		return { x: corner.x + x, y: corner.y };
	}

	/** The middle of each cell of the heat map, with its count and how it stands out from the card. */
	heatCells() {
		return this.page.evaluate(`{
			const context = ${readableCopy('heatmap')}, { heat } = drawn, cells = [];
			const light = ([red, green, blue]) => 0.21 * red + 0.72 * green + 0.07 * blue;
			const card = light(getComputedStyle(heatmap.closest('section')).backgroundColor.match(/\\d+/g));

			for (let row = 0; row < heat.rows; row++) for (let column = 0; column < heat.columns; column++) {
				const box = heatBox(heat, { row, column }), count = heatCount(heat, { row, column });
				const x = box.x + box.width / 2, y = box.y + box.height / 2;
				const pixel = context.getImageData(x, y, 1, 1).data;

				if (count)
					cells.push({ x, y, row, count, contrast: Math.abs(light(pixel) - card) * pixel[3] });
			}
			cells.sort((a, b) => b.count - a.count || b.contrast - a.contrast) }`);
	}
}

async function checkFilters(page, user) {
	const without = await user.pictures(), busy = nanoseconds(await page.text('total'));

	is('idle paths are hidden at first, and the page says so',
	   await page.evaluate('[byId("idle").checked, byId("idle-note").hidden]'), [false, false]);
	isAbout('the two parts make up the recording', `${busy + nanoseconds(await page.text('idle-time'))} ns`, sum(blocks));
	await page.drag(await page.point('idle', 0.5, 5));
	isAbout('showing them brings the total to that of the recording', await page.text('total'), sum(blocks));
	is('and redraws all three charts', await user.changedSince(without), [true, true, true]);

	for (const [menu, key] of [['process', 'pid'], ['thread', 'tid']]) {
		const before = await user.pictures(), own = blocks.filter(block => block[key] === threaded[key]);

		await user.choose(menu, threaded[key]);
		isAbout(`the total follows the ${menu}`, await page.text('total'), sum(own));
		is('so do the count and the three charts', [await page.text('count'), await user.changedSince(before)],
		   [own.length.toLocaleString('en'), [true, true, true]]);
	}
	await user.choose('process', threaded.pid);
	is('the timeline has the threads under their process',
	   await page.evaluate('drawn.rows.map(row => [row.heading, row.tid])'),
	   [[true, 0], [false, threaded.pid], [false, threaded.tid]]);
	is('and so has the menu', await page.evaluate(
		'[...document.querySelectorAll("optgroup:enabled option")].map(option => +option.value)'),
	[threaded.pid, threaded.tid]);
	await page.drag(await user.pointAt('timeline', 40, 40));
	is("a click on a thread's name chooses it", (await user.fields()).get('tid'), String(threaded.tid));

	await user.choose('process', onDisk.pid);
	await user.search('^fsync$');
	const own = list => sum(list.filter(block => block.pid === onDisk.pid));

	is('the share of a search is that within the filter',
	   Math.abs(parseFloat((await page.text('matches')).split('(')[1]) - 100 * own(inFsync) / own(blocks)) < 0.1, true);
}

async function checkSearch(page, user) {
	const listed = () => page.evaluate(
		'[...byId("match-list").children].map(button => button.textContent.replace(/.*?\\) /, ""))');

	await user.go({ idle: 'show' });
	await user.search('fsync');
	isAbout("search counts a function, and not a thread's name", await page.text('matches'), sum(inFsync));
	is('although that thread waited longer', idler.length > sum(inFsync), true);
	await user.search('^(fsync|WRITE)$');
	is('it takes a regular expression, and lists the matches', (await listed()).sort(), ['fsync', 'write']);
	await user.search('fsync(');
	is('text that is no expression does no harm', await page.text('matches'), '0 ns match (0.0%)');

	await user.search('.');
	const smallest = (await listed()).pop();

	await page.evaluate('byId("match-list").lastChild.scrollIntoView({ block: "nearest" })');
	await page.drag(await page.evaluate(
		'{ const box = byId("match-list").lastChild.getBoundingClientRect(); ({ x: box.x + 9, y: box.y + 9 }) }'));
	is('a click on the smallest match zooms to it', (await user.fields()).getAll('frame').pop(), smallest);
	is('and the panel has its stack', (await page.text('details')).includes(`  ${smallest}  `), true);

	await page.drag(await page.point('search', 0.3, 8));
	await user.press('Escape');
	const fields = await user.fields();

	is('Escape in the search box clears the search alone',
	   [await page.evaluate('byId("search").value'), fields.get('search'), fields.getAll('frame').pop()],
	   ['', null, smallest]);
}

async function checkHeatmap(page, user) {
	await user.go({ idle: 'show' });
	const cells = await user.heatCells(), [busiest] = cells;
	const lengths = blocks.map(block => block.length);

	is('the heat map has each block once', cells.reduce((total, cell) => total + cell.count, 0), blocks.length);
	is('its legend has the greatest count', await page.text('legend'), `1${busiest.count} blocks a cell`);
	is('its axis fits the lengths', await page.evaluate(`[
		${Math.max(1, Math.min(...lengths))} / levelStart(drawn.heat.lowest),
		levelStart(drawn.heat.lowest + drawn.heat.rows) / ${Math.max(...lengths)}]
		.every(ratio => ratio >= 1 && ratio <= 2.5)`), true);

	await page.drag(await user.pointAt('heatmap', busiest.x, busiest.y));
	is('a click on a cell selects just its blocks', await page.text('count'), String(busiest.count));
	await user.press('Escape');

	await page.drag(await user.pointAt('heatmap', GUTTER - 20, 40), await page.point('heatmap', 0.999, 75));
	const [least, most] = (await user.fields()).get('lengths').split('-').map(Number);
	const boxed = blocks.filter(block => block.length >= least && block.length < most);

	is('a box selects by length', [await page.text('count'), boxed.length > 0, boxed.length < blocks.length],
	   [boxed.length.toLocaleString('en'), true, true]);
	isAbout('and the total is theirs', await page.text('total'), sum(boxed));
}

async function checkPanel(page, user) {
	const zero = Math.min(...blocks.map(block => block.ts)) * 1000 -
		await page.evaluate('SPANS[0].start');
	const rangeOf = slice => `${Math.round(slice.ts * 1000 - zero)}-${Math.round(slice.ts * 1000 - zero + slice.length)}`;
	const queued = slices.find(slice => !slice.args && slice.tid === onDisk.tid &&
		Math.abs(slice.ts + slice.dur - onDisk.ts - onDisk.dur) < 0.01);

	await user.go({ tid: onDisk.tid, range: rangeOf(onDisk) });
	isAbout('in a range, the run queue is that of the range', await page.text('runqueue'), queued.length);
	await page.drag(await page.point('timeline', 0.6, 8));
	const text = await page.text('details'), [own, wakers] = text.split('\nwoken by ');
	const names = own.match(/^ {2}\S+(?= {2}(?!\[kernel]))/gm).map(name => name.trim()).reverse();

	is('the panel has the full stack of a block', names,
	   onDisk.args.stack.split(';').slice(1).filter(name => !name.startsWith('[')));
	isAbout('its start', text.match(/^start at (.*)/m)[1], onDisk.ts * 1000 - zero);
	is("and its waker's stack", wakers, /^.*\(1 block, 100.0%\)\n {4}\S+ {2}\[kernel]/);
	await page.drag(await page.point('copy', 0.5, 8));
	is('Copy takes all of it', await page.evaluate('getSelection().toString()'), text);

	await user.go({ tid: onDisk.tid, range: rangeOf({ ts: onDisk.ts, length: onDisk.length - queued.length }) });
	isAbout('before the wake-up there is none of the run queue', await page.text('runqueue'), 0);
	is('and the wakers are those of the range', (await page.text('details')).replace(/ \[no-user-stack]/g, '').match(/^woken by .*/gm),
	   [`woken by ${onDisk.args.woken_by.replace('[interrupt]', 'an interrupt')} (1 block, 100.0%)`]);
	await user.go({ idle: 'show', tid: idler.tid });
	is('the panel has the marks', await page.text('details'), /fsync-idler .*\[blocked-at-start] \[blocked-at-end] \(idle\)/);

	await user.go([['idle', 'show'], ['range', `0-${Math.round(Math.min(...inFsync.map(block => block.ts)) * 1000 - zero - 1)}`],
		...onDisk.args.stack.split(';').map(name => ['frame', name])]);
	is('a zoomed frame that the range lacks gives a message', await page.evaluate(
		'byId("flame-empty").checkVisibility() && byId("flame-empty").textContent'), /^fsync does not block/);
	is('and an empty chart', await page.evaluate(
		`${readableCopy('flame')}.getImageData(0, 0, flame.width, flame.height).data.some(Boolean)`), false);
}

async function checkHistory(page, user) {
	const state = async () => [await page.text('total'), await page.text('details'), await page.text('matches'),
		await page.evaluate('["process", "search"].map(id => byId(id).value)')];

	await user.go({ idle: 'show', pid: threaded.pid });
	const first = await state();

	await page.drag(await page.point('heatmap', 0.4, 30), await page.point('heatmap', 0.9, 30));
	await page.drag(await page.point('flame', 0.02, 25));
	await user.search('a');
	await page.send('Input.insertText', { text: 'd' });
	const zoomed = await state(), loaded = new Promise(resolve => page.waiting.set('Page.loadEventFired', resolve));

	await page.send('Page.reload');
	await loaded;
	is('a reload keeps the view', [await state(), zoomed[0] !== first[0]], [zoomed, true]);
	await user.navigate('history.back()');
	is('Back undoes all of the typing', await page.evaluate('byId("search").value'), '');
	await user.navigate('history.go(-2)');
	is('and then the two zooms', await state(), first);
}

async function checkKeyboard(page, user) {
	await user.go({});
	await user.tabTo('idle');
	await user.press(' ');
	is('by keyboard: idle paths', (await user.fields()).get('idle'), 'show');

	await user.tabTo('heatmap');
	await user.press('ArrowDown');
	for (const key of ['ArrowDown', 'ArrowLeft'])
		await user.press(key, SHIFT);
	await user.press('Enter');
	is('by keyboard: a box in the heat map', [...(await user.fields()).keys()], ['idle', 'range', 'lengths']);
	await user.press('Escape');

	await user.tabTo('timeline');
	await user.press('ArrowDown');
	const firstBlock = await page.text('details');

	await user.press('ArrowRight');
	const second = await page.text('details');

	is('by keyboard: the next block of a thread', [second.split('\n')[0], second !== firstBlock],
	   [firstBlock.match(/^thread .*/)[0], true]);
	await user.press('Enter');
	is('by keyboard: its range', (await user.fields()).has('range'), true);
	await user.press('Escape');

	await user.tabTo('flame');
	for (const key of ['ArrowDown', 'ArrowRight', 'ArrowDown', 'ArrowDown', 'ArrowUp'])
		await user.press(key);
	is('by keyboard: a frame', (await user.fields()).getAll('frame').length, 2);

	await user.press('/');
	await page.send('Input.insertText', { text: 'fsync' });
	await user.press('Enter');
	is('by keyboard: a match', (await user.fields()).getAll('frame').pop(), 'fsync');
	await user.tabTo('process');
	await user.press('ArrowDown');
	is('by keyboard: a process', (await user.fields()).has('pid'), true);
}

async function checkLook(page, user) {
	for (const theme of ['light', 'dark']) {
		await page.send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value: theme }] });
		await user.go({ idle: 'show', search: theme === 'dark' ? 'sync|write' : '' });
		const cells = await user.heatCells(), strongest = Math.max(...cells.map(cell => cell.contrast));

		is(`${theme}: the busiest cell is the strongest`,
		   [cells[0].contrast, cells[cells.length - 1].contrast < strongest / 2], [strongest, true]);
		is(`${theme}: the page does not scroll, and each chart has room`, await page.evaluate(`[
			document.documentElement.scrollHeight <= 720, document.documentElement.scrollWidth <= 1280,
			...[heatmap, timeline, flame].map(chart => chart.parentElement.getBoundingClientRect())
				.map(box => box.bottom <= 720 && box.height >= 100)]`), Array(5).fill(true));
		if (screenshots)
			await page.screenshot(`${screenshots}${theme}.png`);
	}
}

withPage(async page => {
	await page.open(file, 1280, 720);
	for (const check of [checkFilters, checkSearch, checkHeatmap, checkPanel, checkHistory, checkKeyboard, checkLook])
		await check(page, new User(page));
});
