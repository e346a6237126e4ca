// SPDX-License-Identifier: GPL-2.0
// Drives headless Chromium over a pipe, with no network, and prints TAP.
'use strict';

const { spawn } = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const { pathToFileURL } = require('url');

/** @typedef {{x: number, y: number}} Point */

class Page {
	constructor() {
		this.profile = fs.mkdtempSync(path.join(os.tmpdir(), 'lbr-chromium.'));
		this.browser = spawn('chromium', [
			'--headless', '--remote-debugging-pipe', `--user-data-dir=${this.profile}`,
			'--disable-gpu', '--disable-dev-shm-usage', '--no-first-run',
			'--disable-background-networking', '--disable-component-update',
			'--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND',
			...process.getuid() === 0 ? ['--no-sandbox'] : [], 'about:blank',
		], { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
		/** @type {string[]} what the console showed, and each request for anything but the page */
		this.problems = [];
		/** @type {Map<number | string, (message: any) => void>} by id, or by name of event */
		this.waiting = new Map();
		this.nextId = 1;
		this.sessionId = undefined;
		this.url = '';

		let unread = '';

		this.browser.stdio[4].setEncoding('utf8').on('data', (/** @type {string} */ text) => {
			const messages = (unread + text).split('\0');

			unread = messages.pop() ?? '';
			messages.forEach(message => this.receive(JSON.parse(message)));
		});
	}

	/** @param {any} message */
	receive(message) {
		const url = message.method === 'Network.requestWillBeSent' && message.params.request.url;

		if (['Runtime.exceptionThrown', 'Runtime.consoleAPICalled', 'Log.entryAdded',
		     'Page.javascriptDialogOpening'].includes(message.method) ||
		    (url && url !== this.url && !url.startsWith('data:')))
			this.problems.push(JSON.stringify(message.params));
		this.waiting.get(message.id ?? message.method)?.(message);
	}

	/**
	 * @param {string} method
	 * @param {object} params
	 */
	async send(method, params = {}) {
		const id = this.nextId++;
		const answer = new Promise(resolve => this.waiting.set(id, resolve));

		this.browser.stdio[3].write(
			`${JSON.stringify({ id, method, params, sessionId: this.sessionId })}\0`);
		const { result, error } = await answer;

		if (error || result.exceptionDetails)
			throw new Error(`${method}: ${JSON.stringify(error ?? result.exceptionDetails)}`);
		return result;
	}

	/** @param {string} file */
	async open(file, width = 1200, height = 800) {
		if (!this.sessionId) {
			const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });
			const session = await this.send('Target.attachToTarget', { targetId, flatten: true });

			this.sessionId = session.sessionId;
			for (const domain of ['Page', 'Runtime', 'Log', 'Network'])
				await this.send(`${domain}.enable`);
		}
		const loaded = new Promise(resolve => this.waiting.set('Page.loadEventFired', resolve));

		this.url = pathToFileURL(file).href;
		await this.send('Emulation.setDeviceMetricsOverride',
				{ width, height, deviceScaleFactor: 1, mobile: false });
		await this.send('Page.navigate', { url: this.url });
		await loaded;
	}

	/** @param {string} expression */
	async evaluate(expression) {
		return (await this.send('Runtime.evaluate', { expression, returnByValue: true })).result.value;
	}

	/** @param {string} id */
	text(id) {
		return this.evaluate(`document.getElementById('${id}').textContent`);
	}

	/**
	 * @param {string} id
	 * @param {number} across from 0 to 1
	 * @param {number} down in pixels
	 * @returns {Promise<Point>}
	 */
	async point(id, across, down) {
		const box = await this.evaluate(
			`document.getElementById('${id}').getBoundingClientRect().toJSON()`);

		return { x: box.x + across * box.width, y: box.y + down };
	}

	/** @param {Point} point */
	hover(point, buttons = 0) {
		return this.send('Input.dispatchMouseEvent', { type: 'mouseMoved', buttons, ...point });
	}

	/**
	 * With one point, a click.
	 * @param {Point} from
	 * @param {Point} to
	 */
	async drag(from, to = from) {
		const button = { button: 'left', clickCount: 1 };

		await this.send('Input.dispatchMouseEvent', { type: 'mousePressed', ...button, ...from });
		await this.hover(to, 1);
		await this.send('Input.dispatchMouseEvent', { type: 'mouseReleased', ...button, ...to });
	}

	/** @param {string} file */
	async screenshot(file) {
		fs.writeFileSync(file, (await this.send('Page.captureScreenshot')).data, 'base64');
	}

	async close() {
		const gone = new Promise(resolve => this.browser.on('close', resolve));

		this.sessionId = undefined;
		this.send('Browser.close');
		await gone;
		fs.rmSync(this.profile, { recursive: true, force: true, maxRetries: 5 });
	}
}

/**
 * @param {string} what
 * @param {unknown} got
 * @param {unknown} wanted a value, or a RegExp
 */
function is(what, got, wanted) {
	const same = wanted instanceof RegExp ? wanted.test(String(got)) :
		JSON.stringify(got) === JSON.stringify(wanted);

	console.log(same ? `ok - ${what}` :
		`not ok - ${what}\n# got ${JSON.stringify(got)}, wanted ${wanted}`);
	process.exitCode ||= same ? 0 : 1;
}

/** @param {(page: Page) => Promise<void>} test */
async function withPage(test) {
	const page = new Page();
	const unfinished = () => is('the browser lasts to the end of the test', false, true);

	// If Chromium dies, no answer comes, and node would exit as if all were well.
	process.once('beforeExit', unfinished);
	try {
		await test(page);
		process.off('beforeExit', unfinished);
		is('no console message, and no request for anything but the page', page.problems, []);
	} finally {
		await page.close();
	}
}

module.exports = { is, withPage };
