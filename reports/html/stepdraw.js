// Draws a cluster after one step: each CTA's buffers and barriers, and where a copy goes.

import { barriersInUse, bitsOf, isOfCopy, lineChunks } from "./stepstate.js";

/** @import { CTAState, Range, Recording, Step } from "./stepstate.js" */

/** A buffer is cut into blocks of this many lines, which stand side by side. */
const blockLines = 16;
const [cellWidth, cellHeight] = [16, 12];
/** Cells have numbers only in a block that is at least this many pixels wide, where they can be read. */
const labelledWidth = lineChunks * cellWidth;
/** The width in pixels of a block, if there are too many for numbers and too few to call the buffers large. */
export const middleWidth = 78;

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function html(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(n: number, noun: string) => string} */
const counted = (n, noun) => `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Gives the width of a block in pixels. The more there are, the smaller they get.
 * @param {Recording} recording
 */
export function blockWidth(recording) {
  const blocks = recording.ctas.length * (recording.buffers ?? []).reduce((sum, buffer) => sum + blockStarts(buffer.chunks).length, 0);
  return blocks <= 4 ? 160 : blocks <= 6 ? labelledWidth : blocks <= 16 ? middleWidth : 40;
}

/** @param {Range} chunks */
function blockStarts([first, end]) {
  const starts = [];
  for (let start = first - (first % lineChunks); start < end; start += blockLines * lineChunks) starts.push(start);
  return starts;
}

/**
 * @param {Recording} recording
 * @param {Step} step
 * @param {CTAState} state
 * @param {number} rank
 */
export function drawCTA(recording, step, state, rank) {
  const labelled = blockWidth(recording) >= labelledWidth;
  const buffers = (recording.buffers ?? []).map(({ name, chunks }) => {
    const blocks = html("div", "blocks", ...blockStarts(chunks).map((start) => drawBlock(recording, state, start, chunks, labelled)));
    const within = (/** @type {Iterable<number>} */ all) => [...all].filter((chunk) => chunks[0] <= chunk && chunk < chunks[1]).length;
    if (labelled) blocks.style.setProperty("--least", `${labelledWidth}px`);
    blocks.role = "img";
    blocks.ariaLabel = `${name}: ${counted(within(state.contents.keys()), "chunk")} written, ${within(state.awaited)} awaiting a copy`;
    return html("div", "buffer", html("small", "", name), blocks);
  });
  const barriers = barriersInUse(recording, rank).map(([index, mostBytes]) => drawBarrier(recording, step, state, rank, index, mostBytes));
  const title = html(
    "h3",
    "",
    recording.ctas.length > 1 ? `Rank ${rank} ` : "",
    html("small", "", recording.ctas[rank].replace(/ \(rank.*/, "")),
  );
  return html("div", "step-cta", title, html("div", "step-barriers", ...barriers), html("div", "buffers", ...buffers));
}

/**
 * @param {Recording} recording
 * @param {CTAState} state
 * @param {number} start the block's first chunk
 * @param {Range} buffer
 * @param {boolean} labelled
 */
function drawBlock(recording, state, start, buffer, labelled) {
  const end = Math.min(start + blockLines * lineChunks, buffer[1]);
  /** @type {Map<string, string>} One path for each fill, as there can be thousands of cells. */
  const cells = new Map();
  const labels = [];
  let [awaited, strokes, outline] = ["", "", ""];
  for (let chunk = Math.max(start, buffer[0]); chunk < end; chunk++) {
    const [column, line] = [chunk % lineChunks, Math.floor((chunk - start) / lineChunks)];
    const [x, y] = [column * cellWidth, line * cellHeight];
    const cell = `M${x} ${y}h${cellWidth - 1}v${cellHeight - 1}h${1 - cellWidth}z`;
    const content = state.contents.get(chunk);
    const fill = typeof content === "number" ? recording.colours[content % recording.colours.length] : `var(--${content ?? "blank"})`;
    cells.set(fill, (cells.get(fill) ?? "") + cell);
    if (state.awaited.has(chunk)) {
      if (content !== undefined) awaited += cell;
      strokes += `M${x + 3} ${y + cellHeight - 3}l${cellWidth - 7} ${5 - cellHeight}`;
    } else if (labelled && content !== undefined) {
      // The sixth colour is a dark blue.
      const isDark = typeof content === "number" && content % recording.colours.length === 5;
      const label = typeof content === "number" ? String(content) : { outside: "·", thread: "w" }[content];
      labels.push(svg("text", { x: x + 7.5, y: y + 10, class: isDark ? "on-dark" : typeof content }, label));
    }
    if (!state.touched.has(chunk)) continue;
    // The outline of the touched cells is each side that has no touched cell beyond it.
    if (line === 0 || !state.touched.has(chunk - lineChunks)) outline += `M${x - 0.5} ${y - 0.5}h${cellWidth}`;
    if (chunk + lineChunks >= end || !state.touched.has(chunk + lineChunks)) outline += `M${x - 0.5} ${y + cellHeight - 0.5}h${cellWidth}`;
    if (column === 0 || !state.touched.has(chunk - 1)) outline += `M${x - 0.5} ${y - 0.5}v${cellHeight}`;
    if (column === lineChunks - 1 || !state.touched.has(chunk + 1)) outline += `M${x + cellWidth - 0.5} ${y - 0.5}v${cellHeight}`;
  }
  return svg(
    "svg",
    { viewBox: `0 0 ${lineChunks * cellWidth} ${Math.ceil((end - start) / lineChunks) * cellHeight}`, "aria-hidden": "true" },
    ...[...cells].map(([fill, d]) => svg("path", { d, style: `fill: ${fill}` })),
    svg("path", { d: awaited, class: "awaited" }),
    svg("path", { d: strokes, class: "struck" }),
    ...labels,
    svg("path", { d: outline, class: "touched" }),
  );
}

/**
 * @param {Recording} recording
 * @param {Step} step
 * @param {CTAState} state
 * @param {number} rank
 * @param {number} index
 * @param {number} mostBytes
 */
function drawBarrier(recording, step, state, rank, index, mostBytes) {
  const now = state.barriers.get(index);
  const waiting = [...state.waits].filter(([, barrier]) => barrier === index).map(([warp]) => warp);
  const waits = waiting.length === 0 ? "" : waiting.length === 1 ? `warp ${waiting[0]} waits` : `${waiting.length} warps wait`;
  const meter = html("div", "due");
  meter.style.setProperty("--share", `${(100 * Math.abs(now?.txBytes ?? 0)) / Math.max(mostBytes, 1)}%`);
  const tested = (step.kind === "wait" || step.kind === "pass") && step.rank === rank && step.barrier === index;
  const changed = step.changes?.some((change) => change.rank === rank && change.barrier === index);
  return html(
    "div",
    `step-barrier ${step.kind === "stuck" && waits ? "error" : changed || tested ? "note" : ""}`,
    html("div", "", html("b", "", recording.barriers[index]), html("span", "", now ? `phase ${now.phase}` : "")),
    html("div", "counts", now ? `${counted(now.pending, "arrival")}, ${now.txBytes.toLocaleString("en-US")} B due` : "not initialised"),
    meter,
    html("small", "", waits),
  );
}

/**
 * Draws the latest copy into the cluster's shared memory, with an arrow to each rank that it goes to.
 * @param {Element} picture
 * @param {Recording} recording
 * @param {number} index
 */
export function drawFanOut(picture, recording, index) {
  const ranks = recording.ctas.length;
  const step = recording.steps.slice(0, index + 1).findLast((s) => isOfCopy(s) && recording.copies[s.copy].mask !== 0);
  const { mask, multicast } = step ? recording.copies[step.copy] : { mask: 0, multicast: false };
  const kind = multicast ? `Multicast with mask 0b${mask.toString(2).padStart(ranks, "0")}` : "Copy to one CTA";
  const title = step ? `${kind}, issued by rank ${step.rank}` : "No load has been issued yet";
  picture.setAttribute("class", `fan-out ${step === recording.steps[index] ? "moving" : ""}`);
  picture.ariaLabel = title + (step ? `, to ranks ${bitsOf(mask).join(", ")}` : "");
  picture.replaceChildren(svg("text", { x: "50%", y: 13 }, title));
  for (let rank = 0; rank < ranks; rank++) {
    const [x, bit] = [`${(100 * (rank + 0.5)) / ranks}%`, (mask >> rank) & 1];
    const label = ranks <= 4 ? `${multicast ? "bit" : "rank"} ${rank}${multicast ? ` is ${bit}` : ""}` : String(rank);
    const line = [svg("line", { x1: "50%", y1: 18, x2: x, y2: 40 }), svg("circle", { cx: x, cy: 40, r: 4 })];
    picture.append(svg("g", { class: bit ? "selected" : "skipped" }, ...line, svg("text", { x, y: 58 }, label)));
  }
}
