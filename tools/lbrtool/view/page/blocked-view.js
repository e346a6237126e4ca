// SPDX-License-Identifier: GPL-2.0
// What the user has chosen to see. It lives in the URL, so that reload, Back and links work.

/**
 * @typedef {object} View
 * @property {number} pid or 0 for all
 * @property {number} tid the same
 * @property {boolean} idle whether idle paths are shown
 * @property {TimeRange} range
 * @property {TimeRange | undefined} lengths if set, the blocks of these lengths that end in the range
 * @property {string[]} focus the names from the root to the frame that is zoomed
 * @property {string} search
 * @property {Span | undefined} block
 */

/** @type {Partial<View>} */
const UNZOOMED = { range: WHOLE, lengths: undefined, focus: [], block: undefined };

/** @param {string | null} text "START-END" */
function parseRange(text) {
	const [start, end] = (text ?? '').split('-').map(Number);

	return start < end && Number.isFinite(end) ? { start, end } : undefined;
}

/** @returns {View} */
function readView() {
	const fields = new URLSearchParams(location.hash.slice(1));

	return {
		pid: Number(fields.get('pid')) || 0,
		tid: Number(fields.get('tid')) || 0,
		idle: fields.has('idle') ? fields.get('idle') === 'show' : DATA.showIdle,
		range: parseRange(fields.get('range')) ?? WHOLE,
		lengths: parseRange(fields.get('lengths')),
		focus: fields.getAll('frame'),
		search: fields.get('search') ?? '',
		block: SPANS.find(span => String(span.id) === fields.get('block')),
	};
}

/** @param {View} view */
function formatView({ pid, tid, idle, range, lengths, focus, search, block }) {
	const formatRange = (/** @type {TimeRange} */ { start, end }) =>
		`${Math.round(start)}-${Math.round(end)}`;
	const fields = [
		['pid', pid], ['tid', tid], ['idle', idle !== DATA.showIdle && (idle ? 'show' : 'hide')],
		['range', range !== WHOLE && formatRange(range)], ['lengths', lengths && formatRange(lengths)],
		['search', search], ['block', block && String(block.id)],
	].filter(([, value]) => value).concat(focus.map(name => ['frame', name]));

	return `#${new URLSearchParams(fields.map(field => field.map(String)))}`;
}

let view = readView();
let lastGesture = '';

/**
 * @param {Partial<View>} change
 * @param {string} gesture changes in a row with the same one, as in typing, are one step for Back
 */
function changeView(change, gesture = '') {
	const hash = formatView({ ...view, ...change });

	if (hash !== formatView(view)) {
		history[gesture && gesture === lastGesture ? 'replaceState' : 'pushState'](null, '', hash);
		lastGesture = gesture;
	}
	view = { ...view, ...change };
	render();
}

addEventListener('popstate', () => {
	view = readView();
	lastGesture = '';
	render();
});
