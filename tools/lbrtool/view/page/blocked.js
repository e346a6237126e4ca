// SPDX-License-Identifier: GPL-2.0
// The blocked-time page: draws the view, and changes it at the mouse and the keyboard.

const NARROWEST_RANGE = 1000;
const LISTED_MATCHES = 50;
const [heatmap, timeline, flame] = ['heatmap', 'timeline', 'flame'].map(id =>
	/** @type {HTMLCanvasElement} */ (byId(id)));
const [search, idleBox] = ['search', 'idle'].map(id => /** @type {HTMLInputElement} */ (byId(id)));
const [processMenu, threadMenu] = ['process', 'thread'].map(id =>
	/** @type {HTMLSelectElement} */ (byId(id)));

/** @type {Cell[]} the keyboard's box in the heat map: where it began, and where it is now */
let heatCursor = [];

/** Text that is no regular expression, such as "operator(", is looked for as it stands. */
function searchPattern() {
	try {
		return new RegExp(view.search, 'i');
	} catch {
		return new RegExp(view.search.replace(/\W/g, '\\$&'), 'i');
	}
}

/** @param {Map<Path, Total>} totals */
function showFigures(totals) {
	const times = [0, 0, 0];
	let count = 0;

	for (const [path, total] of totals) {
		times[path.kind] += total.time - total.queued;
		times[2] += total.queued;
		count += total.count;
	}
	KIND_COLORS.forEach((id, kind) => { byId(id).textContent = formatTime(times[kind]); });
	byId('total').textContent = formatTime(totalTime(totals.values()));
	byId('count').textContent = count.toLocaleString('en');
	byId('range').textContent = formatTime(view.range.end - view.range.start) +
		(view.range === WHOLE ? '' : ` from ${formatTime(view.range.start)}`);
}

/**
 * Zooms to the heaviest frame with this name, and from there to the next.
 * @param {string} name
 */
function zoomToFunction(name) {
	const frames = flameNamed(drawn.root, name);
	const current = frames.findIndex(node => node === flameFind(drawn.root, view.focus));

	changeView({ focus: flameNames(frames[(current + 1) % frames.length]), block: undefined });
}

/**
 * @param {Map<Path, Total>} totals
 * @param {(site: Site) => boolean} matches
 */
function showMatches(totals, matches) {
	const whole = totalTime(totals.values()), list = byId('match-list');
	const focused = [...list.children].findIndex(button => button === document.activeElement);
	/** @type {Map<string, number>} */
	const times = new Map();
	let matched = 0;

	for (const [path, { time }] of totals) {
		const names = new Set(path.stack.filter(matches).map(site => site.name));

		matched += names.size ? time : 0;
		names.forEach(name => times.set(name, (times.get(name) ?? 0) + time));
	}
	byId('found').hidden = !view.search;
	byId('matches').textContent = `${formatTime(matched)} match (${formatShare(matched, whole)})` +
		(times.size > LISTED_MATCHES ? `, top ${LISTED_MATCHES} of ${times.size}` : '');
	list.replaceChildren(...[...times].sort(([, a], [, b]) => b - a).slice(0, LISTED_MATCHES)
		.map(([name, time]) => Object.assign(document.createElement('button'), {
			textContent: `${formatTime(time)} (${formatShare(time, whole)}) ${name}`,
			onclick: () => zoomToFunction(name),
		})));
	/** @type {HTMLElement | undefined} */ (list.children[focused])?.focus();
}

function showControls() {
	processMenu.value = String(view.pid);
	threadMenu.value = String(view.tid);
	for (const group of threadMenu.querySelectorAll('optgroup'))
		group.hidden = group.disabled = !!view.pid && group.dataset.pid !== String(view.pid);
	idleBox.checked = view.idle;
	if (search.value !== view.search)
		search.value = view.search;
	byId('reset').toggleAttribute('disabled', formatView({ ...view, ...UNZOOMED }) === formatView(view));
}

/** @param {Span} span */
function isInView(span) {
	if (view.pid && span.pid !== view.pid || view.tid && span.tid !== view.tid)
		return false;
	if (view.lengths && (meanLength(span) < view.lengths.start || meanLength(span) >= view.lengths.end))
		return false;
	return partOf(span, view.range, !!view.lengths).count > 0;
}

/** Returns what the handlers need to know of the charts. */
function draw() {
	const pattern = searchPattern();
	// A frame with no name is labelled by its file, which only a search for an address means.
	const matches = (/** @type {Site} */ site) => !!view.search && isFunction(site) &&
		(!site.unnamed || view.search.includes('0x')) && pattern.test(site.name);
	const { true: spans = [], false: hidden = [] } = Object.fromEntries(
		groupBy(SPANS.filter(isInView), span => String(view.idle || !span.path.idle)));
	const totals = sumByPath(spans, view.range, !!view.lengths);
	const chosen = new Map([...totals].filter(([path]) => (!view.search || path.stack.some(matches)) &&
		view.focus.every((name, depth) => path.stack[depth]?.name === name)));
	const isChosen = (/** @type {Span} */ span) => chosen.has(span.path);
	const idleTime = totalTime(sumByPath(hidden, view.range, !!view.lengths).values());
	const { rows, nrThreads } = timelineRows(spans);
	const root = buildFlame(totals), boxes = layoutFlame(root, view.focus, flame.clientWidth);
	const heat = countHeat(heatmap, spans.filter(isChosen), view.range);

	showControls();
	showFigures(totals);
	showMatches(totals, matches);
	byId('idle-note').hidden = !hidden.length;
	byId('idle-time').textContent = formatTime(idleTime);
	byId('details').textContent = view.block ? blockText(view.block) : selectionText([...chosen]);
	byId('threads-note').textContent = nrThreads > MAX_THREAD_ROWS ?
		`the ${MAX_THREAD_ROWS} of ${nrThreads} that block most often` :
		'a gap is time on the CPU, or a wait that is filtered out; a click or the arrows pick a block';
	byId('flame-empty').hidden = boxes.length > 0;
	byId('flame-empty').textContent = view.focus.length ?
		`${view.focus[view.focus.length - 1]} does not block in this selection. Escape zooms out.` :
		hidden.length ? 'Every wait in this selection is idle.' : 'Nothing blocks in this selection.';
	drawHeatmap(heatmap, heat, view.range, heatCursor);
	return {
		heat, rows, root,
		timelineAt: drawTimeline(timeline, rows, view.range, isChosen, view.block),
		frameAt: drawFlame(flame, boxes, matches, view.focus.length),
	};
}

function render() {
	heatCursor = [];
	showTooltip(undefined);
	drawn = draw();
}

/** @param {Span | undefined} span */
function describeSpan(span) {
	if (!span)
		return undefined;
	const names = span.path.stack.slice(1).map(site => site.name).reverse();

	return [`${formatTime(span.time)}${span.path.estimated ? ' at most' : ''} ${KIND_WORDS[span.path.kind]}` +
		`${span.count > 1 ? `, in ${span.count} blocks` : ''}`,
	...names.length > 16 ? [...names.slice(0, 12), '…', ...names.slice(-3)] : names].join('\n');
}

/** @param {FlameNode | undefined} node */
function describeFrame(node) {
	if (!node)
		return undefined;
	const { name, kind, file } = node.site;
	const [waker] = [...node.wakers].sort(([, a], [, b]) => b - a);

	return [name, ['inlined', 'tail call', 'kernel'].includes(kind) ? `${file} (${kind})` : file,
		`${formatTime(node.time)}, ${formatShare(node.time, drawn.root.time)}, in ${formatBlocks(node.count)}`,
		waker && `woken mostly by ${waker[0]}`].filter(Boolean).join('\n');
}

function showWarnings() {
	const warnings = [
		!SPANS.length && !DATA.leftOutAsIdle && 'The recording holds no block.',
		DATA.leftOutAsIdle && `--idle hide has left out ${formatTime(DATA.leftOutAsIdle)} of idle waits.`,
		DATA.lost && `${DATA.lost} records were lost.`,
		DATA.truncated && 'The recording is cut short.',
		PATHS.some(path => path.estimated) && 'Some blocks have no recorded end, so their times are upper bounds.',
	].filter(Boolean);

	byId('warning').hidden = !warnings.length;
	byId('warning').textContent = warnings.join(' ');
}

function fillMenus() {
	processMenu.add(new Option('All processes', '0'));
	threadMenu.add(new Option('All threads', '0'));
	for (const [pid, threads] of PROCESSES) {
		const group = Object.assign(document.createElement('optgroup'), { label: processLabel(pid) });

		processMenu.add(new Option(processLabel(pid), String(pid)));
		group.dataset.pid = String(pid);
		threads.forEach(span => group.append(new Option(threadLabel(span), String(span.tid))));
		threadMenu.add(group);
	}
}

/**
 * @param {TimeRange} range
 * @param {TimeRange | undefined} lengths
 */
function selectRange({ start, end }, lengths = view.lengths) {
	changeView({ range: end - start >= NARROWEST_RANGE ? { start, end } : view.range, lengths, block: undefined });
}

/** @param {Cell[]} corners */
function selectCells(corners) {
	const [from, to] = corners.map(cell => heatClamp(drawn.heat, cell));
	const { range, lengths } = heatBox(drawn.heat, from, to);

	selectRange(range, lengths);
}

/** @type {(canvas: HTMLElement, left: number, right: number) => void} */
const selectBetween = (canvas, left, right) =>
	selectRange({ start: xToTime(canvas, view.range, left), end: xToTime(canvas, view.range, right) });

/**
 * Gives a chart the arrow keys, as steps to the right and down, and Enter.
 * @param {HTMLElement} chart
 * @param {(right: number, down: number, extend: boolean) => void} move
 * @param {() => void} [enter]
 */
function onKeys(chart, move, enter) {
	chart.addEventListener('keydown', event => {
		const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];

		// With Alt, the arrows are the browser's Back and Forward.
		if (event.altKey || event.metaKey || (!step && event.key !== 'Enter'))
			return;
		event.preventDefault();
		if (step)
			move(step[0], step[1], event.shiftKey);
		else
			enter?.();
	});
}

/** @type {(right: number, down: number, extend: boolean) => void} */
function moveInHeatmap(right, down, extend) {
	const { heat } = drawn, origin = heatmap.getBoundingClientRect();

	if (!heat.rows)
		return;
	// The cursor first appears on the earliest of the longest blocks.
	const column = heat.levels.get(heat.lowest + heat.rows - 1)?.findIndex(Boolean) ?? 0;
	const [anchor, last] = heatCursor;
	const cell = heatClamp(heat, last ? { column: last.column + right, row: last.row - down } :
		{ column, row: heat.rows - 1 });
	const { x, y } = heatBox(heat, cell);

	heatCursor = [extend && anchor || cell, cell];
	drawHeatmap(heatmap, heat, view.range, heatCursor);
	showTooltip(describeCell(heat, cell), origin.left + x, origin.top + y + heat.height);
}

/** @type {(right: number, down: number) => void} */
function moveInTimeline(right, down) {
	const threads = drawn.rows.map(row => row.spans).filter(spans => spans.length);
	const { block } = view, row = threads.findIndex(spans => block && spans.includes(block));
	const spans = threads[row + down];
	let next = threads[0]?.[0];

	if (block && row >= 0) {
		next = down ? spans?.find(span => span.end > block.start) ?? spans?.[spans.length - 1] :
			spans[spans.indexOf(block) + right];
	}
	changeView({ block: next ?? block }, 'timeline');
}

/** @type {(right: number, down: number) => void} */
function moveInFlame(right, down) {
	const node = flameFind(drawn.root, view.focus);
	const siblings = node?.parent ? flameChildren(node.parent) : [];
	const next = node && (right ? siblings[siblings.indexOf(node) + right] : flameChildren(node)[0]);
	const focus = down < 0 ? view.focus.slice(0, -1) : next ? flameNames(next) : view.focus;

	changeView({ focus, block: undefined }, 'flame');
}

onDrag(heatmap, (left, right, top, bottom = 0) => {
	if (top === undefined || !drawn.heat.rows)
		selectBetween(heatmap, left, right);
	else
		selectCells([heatCellAt(drawn.heat, left, top), heatCellAt(drawn.heat, right, bottom)]);
}, {
	boxes: true,
	clicked: (x, y) => heatCount(drawn.heat, heatCellAt(drawn.heat, x, y)) &&
		selectCells([heatCellAt(drawn.heat, x, y)]),
});
onDrag(timeline, (left, right) => selectBetween(timeline, left, right), {
	clicked(x, y) {
		const { row, span } = drawn.timelineAt(x, y);

		changeView(row && x < GUTTER - 2 ? { pid: row.pid, tid: row.tid, block: undefined } : { block: span });
	},
});
flame.addEventListener('click', event => {
	const node = drawn.frameAt(event.offsetX, event.offsetY);

	if (node)
		changeView({ focus: flameNames(node), block: undefined });
});
onHover(heatmap, (x, y) => {
	const cell = heatCellAt(drawn.heat, x, y);

	return heatCount(drawn.heat, cell) ? describeCell(drawn.heat, cell) : undefined;
});
onHover(timeline, (x, y) => describeSpan(drawn.timelineAt(x, y).span));
onHover(flame, (x, y) => describeFrame(drawn.frameAt(x, y)));
onKeys(heatmap, moveInHeatmap, () => heatCursor.length && selectCells(heatCursor));
onKeys(timeline, moveInTimeline, () => view.block && selectRange(view.block));
onKeys(flame, moveInFlame);
heatmap.addEventListener('blur', () => heatCursor.length && render());

processMenu.addEventListener('change', () =>
	changeView({ pid: Number(processMenu.value), tid: 0, block: undefined }));
threadMenu.addEventListener('change', () => changeView({ tid: Number(threadMenu.value), block: undefined }));
idleBox.addEventListener('change', () => changeView({ idle: idleBox.checked, block: undefined }));
search.addEventListener('input', () => changeView({ search: search.value, block: undefined }, 'search'));
byId('reset').addEventListener('click', () => changeView(UNZOOMED));
byId('copy').addEventListener('click', () => {
	// The text stays selected, for Ctrl-C, in case the browser withholds the clipboard.
	getSelection()?.selectAllChildren(byId('details'));
	navigator.clipboard?.writeText(byId('details').textContent ?? '').catch(() => {});
});
addEventListener('keydown', event => {
	const inSearch = event.target === search;

	if (event.key === 'Escape') {
		changeView(inSearch ? { search: '' } : UNZOOMED);
	} else if (event.key === 'Enter' && inSearch) {
		byId('match-list').querySelector('button')?.click();
	} else if (event.key === '/' && !inSearch) {
		event.preventDefault();
		search.focus();
	}
});
addEventListener('resize', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);

byId('subtitle').textContent = document.title;
showWarnings();
fillMenus();
let drawn = draw();
