// SPDX-License-Identifier: GPL-2.0
// The flame graph, with its root at the top.

/**
 * @typedef {object} FlameNode
 * @property {Site} site
 * @property {FlameNode | null} parent
 * @property {Map<string, FlameNode>} children
 * @property {number[]} times by kind of wait
 * @property {number} time
 * @property {number} count
 * @property {Map<string, number>} wakers the time that each ended, by its name
 * @typedef {{node: FlameNode, x: number, width: number, depth: number}} FlameBox
 */

const FLAME_ROW = { least: 13, most: 19 };
const FLAME_MAX_ROWS = 400;

/**
 * @param {Site} site
 * @param {FlameNode | null} parent
 * @returns {FlameNode}
 */
const flameNode = (site, parent) =>
	({ site, parent, children: new Map(), times: [0, 0, 0], time: 0, count: 0, wakers: new Map() });

/** @param {Map<Path, Total>} totals */
function buildFlame(totals) {
	const root = flameNode({ name: 'all', kind: 'mark', file: '' }, null);

	for (const [path, total] of totals) {
		let node = root;

		for (const site of [null, ...path.stack]) {
			if (site) {
				const child = node.children.get(site.name) ?? flameNode(site, node);

				node.children.set(site.name, child);
				node = child;
			}
			node.times[path.kind] += total.time;
			node.time += total.time;
			node.count += total.count;
		}
		for (const [step, { time }] of total.steps) {
			if (!step.previous && step.place)
				node.wakers.set(step.place.comm, (node.wakers.get(step.place.comm) ?? 0) + time);
		}
	}
	return root;
}

/** @param {FlameNode} node */
const flameChildren = node => [...node.children.values()].sort((a, b) => b.time - a.time);

/**
 * @param {FlameNode} root
 * @param {string[]} names
 */
const flameFind = (root, names) => names.reduce((node, name) => node?.children.get(name),
						/** @type {FlameNode | undefined} */ (root));

/**
 * The outermost frames with a name, heaviest first.
 * @param {FlameNode} root
 * @param {string} name
 */
function flameNamed(root, name) {
	const open = [root], found = [];

	for (const node of open) {
		if (isFunction(node.site) && node.site.name === name)
			found.push(node);
		else
			node.children.forEach(child => open.push(child));
	}
	return found.sort((a, b) => b.time - a.time);
}

/**
 * Gives no box if the tree is empty, or lacks the frame in focus.
 * @param {FlameNode} root
 * @param {string[]} focus the names from the root to the frame that fills the width
 * @param {number} fullWidth
 */
function layoutFlame(root, focus, fullWidth) {
	const boxes = root.count && flameFind(root, focus) ?
		[{ node: root, x: 0, width: fullWidth, depth: 0 }] : [];

	for (const { node, x, width, depth } of boxes) {
		const focused = node.children.get(focus[depth]);
		let left = x;

		for (const child of focused ? [focused] : flameChildren(node)) {
			const share = focused ? width : width * child.time / node.time;

			if (share >= 0.5 && depth < focus.length + FLAME_MAX_ROWS)
				boxes.push({ node: child, x: left, width: share, depth: depth + 1 });
			left += share;
		}
	}
	return boxes;
}

/** @param {FlameNode} node */
function flameColor({ site, times }) {
	const hue = [217, 8, 41][times.indexOf(Math.max(...times))];
	let spread = 0;

	if (site.kind === 'mark' || site.kind === 'thread')
		return site.kind === 'mark' ? '#d5d9e3' : '#b4bdd1';
	for (const letter of site.name)
		spread = (spread * 31 + letter.charCodeAt(0)) % 101;
	return `hsl(${hue + spread % 17 - 8} ${site.kind === 'kernel' ? 35 : 82}% ${73 + spread % 11}%)`;
}

/**
 * Returns a function that finds the frame at a point.
 * @param {HTMLCanvasElement} canvas
 * @param {FlameBox[]} boxes
 * @param {(site: Site) => boolean} matches
 * @param {number} focusDepth the row to bring into sight
 */
function drawFlame(canvas, boxes, matches, focusDepth) {
	const frame = /** @type {HTMLElement} */ (canvas.parentElement);
	const rows = (boxes[boxes.length - 1]?.depth ?? 0) + 1;
	const row = clamp(Math.floor(frame.clientHeight / rows), FLAME_ROW.least, FLAME_ROW.most);
	const context = resetCanvas(canvas, rows * row);
	const matchColor = themeColor('match');

	for (const { node, x, width, depth } of boxes) {
		const matched = matches(node.site);

		context.fillStyle = matched ? matchColor : flameColor(node);
		context.fillRect(x, depth * row, Math.max(width - 1, 0.5), row - 1);
		context.fillStyle = matched ? '#fff' : '#141926';
		if (width > 24)
			drawFitted(context, node.site.name, x + 5, (depth + 0.5) * row, width - 10);
	}
	if (focusDepth)
		scrollToRow(canvas, focusDepth * row, 4 * row);
	return (/** @type {number} */ x, /** @type {number} */ y) => boxes.find(box =>
		box.depth === Math.floor(y / row) && x >= box.x && x < box.x + box.width)?.node;
}

/**
 * @param {FlameNode} node
 * @returns {string[]}
 */
const flameNames = node => node.parent ? [...flameNames(node.parent), node.site.name] : [];
