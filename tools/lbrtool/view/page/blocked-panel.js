// SPDX-License-Identifier: GPL-2.0
// The selection as plain text, to be read or copied.

const PANEL_PATHS = 3;
const PANEL_WAKERS = 3;

/** @param {number} ns */
const formatMoment = ns => `${(ns / 1e9).toFixed(6)} s`;

/**
 * @param {Place} place
 * @param {string} indent
 */
function stackLines(place, indent) {
	return [...place.kernel, ...place.user].flatMap(id => {
		/** @type {Site} */
		const { name, kind, file, source, line, gap } = DATA.sites[id];
		const where = kind === 'kernel' ? '[kernel]' : source ? `${source}:${line}` : file;
		const remark = kind === 'inlined' || kind === 'tail call' ? ` (${kind})` : '';

		return [`${indent}${name}  ${where}${remark}`,
			...gap ? [`${indent}... frames may be missing here`] : []];
	});
}

/** @param {Place} place */
const placeTitle = place => [place.comm, ...place.marks.map(mark => `[${mark}]`)].join(' ');

/**
 * The steps that follow one, or with none the first steps, heaviest first.
 * @param {Total} total
 * @param {Step} [previous]
 */
const stepsAfter = (total, previous) => [...total.steps]
	.filter(([step]) => step.previous === previous).sort(([, a], [, b]) => b.time - a.time);

/**
 * @param {Total} total
 * @param {Step} step
 * @param {Share} share
 * @returns {string[]}
 */
function chainLines(total, step, share) {
	const part = formatShare(share.time, total.time);
	const [next] = stepsAfter(total, step);

	return [
		...step.waited ? [`  which was itself waiting (${part}): ${placeTitle(step.waited)}`,
			...stackLines(step.waited, '    ')] : [],
		...step.place ? [step.previous ? `  until woken by ${placeTitle(step.place)}` :
			`woken by ${placeTitle(step.place)} (${formatBlocks(share.count)}, ${part})`,
		...stackLines(step.place, '    ')] : [],
		...next && next[1].time >= share.time / 4 ? chainLines(total, ...next) : [],
	];
}

/**
 * @param {Path} path
 * @param {Total} total
 */
function pathLines(path, total) {
	const wakers = stepsAfter(total);

	return [
		`${formatTime(total.time)}${path.estimated ? ' at most' : ''} ${KIND_WORDS[path.kind]}, ` +
		`in ${formatBlocks(total.count)}`,
		`${placeTitle(path)}${path.idle ? ' (idle)' : ''}`,
		`${total.count > 1 ? 'first start' : 'start'} at ${formatMoment(total.start)}`,
		`${formatTime(total.queued)} in the run queue`,
		...stackLines(path, '  '),
		...wakers.slice(0, PANEL_WAKERS).flatMap(([step, share]) => chainLines(total, step, share)),
		...wakers.length > PANEL_WAKERS ? [`and ${wakers.length - PANEL_WAKERS} more wakers`] : [],
	];
}

/** @param {Span} span */
function blockText(span) {
	const [[path, total]] = sumByPath([span], { start: -1, end: Infinity }, true);

	return [`thread ${span.tid} of process ${span.pid}`, ...pathLines(path, total)].join('\n');
}

/** @param {[Path, Total][]} chosen */
function selectionText(chosen) {
	const heaviest = chosen.sort(([, a], [, b]) => b.time - a.time).slice(0, PANEL_PATHS);
	const rest = chosen.slice(PANEL_PATHS).map(([, total]) => total);
	const heading = [
		`${formatMoment(view.range.start)} to ${formatMoment(view.range.end)}`,
		view.lengths && `blocks of ${formatLengths(view.lengths)} that end then`,
		view.focus.length && `under ${view.focus[view.focus.length - 1]}`,
		view.search && `matching ${view.search}`,
	];

	return [
		heading.filter(Boolean).join('\n'),
		...heaviest.map(([path, total]) => pathLines(path, total).join('\n')),
		...rest.length ? [`${rest.length} more, with ${formatTime(totalTime(rest))}`] : [],
		...chosen.length ? [] : ['No block is selected.'],
	].join('\n\n');
}
