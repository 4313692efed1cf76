// The timeline and the barrier counts show one CTA over the same cycles. This file moves them, by pointer and by keyboard.

import { arrows } from "./marks.js";
import { goTo } from "./page.js";
import { barrierRows, commas, timelineRows } from "./rows.js";
import { Strip, nearest } from "./strip.js";
import { showTip } from "./tips.js";

/** @import { CTA, Piece, Subject } from "./rows.js" */
/** @import { Spot } from "./strip.js" */

/** @type {{ctas: CTA[], subjects: Record<string, Subject>}} */
const recording = JSON.parse(document.getElementById("pipeline")?.textContent ?? '{"ctas": []}');
const strips = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".strip"))].map((figure) => new Strip(figure));
const leastCycles = 8;

let shownCTA = recording.ctas[0];

/**
 * Shows a stretch of time, or as much of it as the CTA has.
 * @param {number} from
 * @param {number} cycles
 */
function showCycles(from, cycles) {
  const [first, last] = shownCTA.whole;
  cycles = Math.max(Math.min(cycles, last - first), leastCycles);
  from = Math.max(Math.min(from, last - cycles), first);
  const end = Math.min(last, shownCTA.stop ?? last);
  const spare = last - first - cycles;
  for (const strip of strips) {
    [strip.from, strip.to] = [from, from + cycles];
    const words = `cycles ${commas(from)} to ${commas(from + cycles)}`;
    strip.part("output").textContent = words + (from + cycles < end ? ` of ${commas(end)}` : "");
    Object.assign(strip.part("input"), {
      value: spare > 0 ? (1000 * (from - first)) / spare : 0,
      disabled: spare <= 0,
      ariaValueText: words,
    });
    strip.draw();
  }
}

/**
 * Magnifies time around a cycle. A factor of 0 shows it all.
 * @param {number} factor
 * @param {number} [around] By default, the piece that is marked if it is in view, or else the middle.
 */
function zoom(factor, around) {
  const { from, to } = strips[0];
  const marked = strips.map((strip) => (strip.cursor ?? strip.subject)?.piece).find((p) => p && p.end >= from && p.start <= to);
  around ??= marked ? (Math.max(marked.start, from) + Math.min(marked.end, to)) / 2 : (from + to) / 2;
  const cycles = Math.max(Math.min((to - from) / factor, shownCTA.whole[1] - shownCTA.whole[0]), leastCycles);
  showCycles(around - ((around - from) / (to - from)) * cycles, cycles);
}

/**
 * Brings a piece into view, if it is not there.
 * @param {Piece} piece
 */
function reveal({ start, end }) {
  const { from, to } = strips[0];
  const inView = start < to && (end > from || start >= from);
  showCycles(inView ? from : start - (to - from) / 4, to - from);
}

/** @param {Subject} subject */
function showSubject({ cta, row: name, start }) {
  shownCTA = recording.ctas[cta];
  let widest = 0;
  for (const strip of strips) {
    const isTimeline = strip.figure.closest("#timeline");
    strip.setRows(isTimeline ? timelineRows(shownCTA) : barrierRows(shownCTA), name);
    strip.stop = shownCTA.stop;
    strip.area.ariaLabel = `${strip.area.dataset.name} of ${shownCTA.name}. The arrow keys move among its pieces, and + and - zoom.`;
    strip.part(".note").textContent = strip.rows.length ? shownCTA.note : "This CTA used no mbarrier.";
    Object.assign(strip.part("select"), { selectedIndex: cta });
    const row = strip.rows.findLast((r) => r.name === name);
    const piece = row?.pieces.findLast((p) => p.start === start);
    strip.subject = row && piece ? { row, piece } : null;
    widest = Math.max(widest, ...strip.rows.map((r) => r.name.length));
  }
  for (const strip of strips) strip.figure.style.setProperty("--name-width", `calc(${widest}ch + 16px)`);
  const [from, to] = shownCTA.opening;
  showCycles(from, to - from);
  for (const { subject } of strips) if (subject) reveal(subject.piece);
}

/**
 * Puts a strip's cursor on a piece, and shows its tip.
 * @param {Strip} strip
 * @param {Spot | null} spot
 * @param {PointerEvent} [pointer] Without it, the keyboard has moved the cursor.
 */
function moveCursor(strip, spot, pointer) {
  strip.cursor = spot;
  if (spot && !pointer) reveal(spot.piece);
  strip.outline(".cursor", spot);
  strip.area.style.cursor = spot?.piece.anchor ? "pointer" : "";
  if (!pointer) {
    strip.part(".cursor").scrollIntoView({ block: "nearest" });
    strip.part(".spoken").textContent = spot?.piece.tip() ?? "";
  }
  showTip(spot?.piece.tip(), pointer ?? strip.part(".cursor"));
}

/** @param {Strip} strip */
function followKeys(strip) {
  const rows = () => strip.rows.filter((row) => row.pieces.length);
  /** @type {() => Spot | null} */
  const current = () => {
    const inView = [strip.cursor, strip.subject].find((s) => s && s.piece.end >= strip.from && s.piece.start <= strip.to);
    const row = (strip.cursor ?? strip.subject)?.row ?? rows()[0];
    const piece = row && nearest(row.pieces, strip.from);
    return inView ?? (piece ? { row, piece } : null);
  };
  strip.area.addEventListener("focusin", () => strip.area.matches(":focus-visible") && moveCursor(strip, current()));
  strip.area.addEventListener("keydown", (event) => {
    const spot = current();
    if (!spot || event.altKey || event.ctrlKey || event.metaKey) return;
    let { row, piece } = spot;
    const [across, down] = arrows[event.key] ?? [0, 0];
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    if (across) {
      piece = row.pieces[row.pieces.indexOf(piece) + across] ?? piece;
    } else if (down) {
      const middle = (Math.max(piece.start, strip.from) + Math.min(piece.end, strip.to)) / 2;
      row = rows()[rows().indexOf(row) + down] ?? row;
      piece = row === spot.row ? piece : (nearest(row.pieces, middle) ?? piece);
    } else if (event.key === "Home" || event.key === "End") {
      piece = row.pieces.at(event.key === "Home" ? 0 : -1) ?? piece;
    } else if (factor !== undefined) {
      zoom(factor, (Math.max(piece.start, strip.from) + Math.min(piece.end, strip.to)) / 2);
    } else {
      if (event.key === "Enter") goTo(piece.anchor);
      return;
    }
    event.preventDefault();
    moveCursor(strip, { row, piece });
  });
}

/** @param {Strip} strip */
function followPointer(strip) {
  const { area } = strip;
  const cyclesPerPixel = () => (strip.to - strip.from) / area.clientWidth;
  /** The press that is under way. `opens` is whether letting go without a drag goes to the source. */
  let press = { x: 0, from: 0, dragged: false, opens: false };
  area.addEventListener("pointerdown", (event) => {
    const spot = strip.spotAt(event);
    // A finger cannot hover, so its first tap shows the tip, and its second goes to the line.
    press = {
      x: event.clientX,
      from: strip.from,
      dragged: false,
      opens: event.pointerType === "mouse" || spot?.piece === strip.cursor?.piece,
    };
    if (event.button === 0) area.setPointerCapture(event.pointerId);
    moveCursor(strip, spot, event);
  });
  area.addEventListener("pointermove", (event) => {
    const held = area.hasPointerCapture(event.pointerId);
    press.dragged ||= held && Math.abs(event.clientX - press.x) > 5;
    if (held && press.dragged) showCycles(press.from + (press.x - event.clientX) * cyclesPerPixel(), strip.to - strip.from);
    moveCursor(strip, held && press.dragged ? null : strip.spotAt(event), event);
  });
  area.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && moveCursor(strip, null, event));
  area.addEventListener("click", () => press.opens && !press.dragged && goTo(strip.cursor?.piece.anchor ?? ""));
  area.addEventListener("wheel", (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    showTip(null);
    if (sideways) return showCycles(strip.from + event.deltaX * cyclesPerPixel(), strip.to - strip.from);
    // A pinch on a touchpad comes as small turns of the wheel, with Ctrl held.
    const under = strip.from + (event.clientX - area.getBoundingClientRect().left) * cyclesPerPixel();
    zoom(2 ** (-Math.max(Math.min(event.deltaY, 30), -30) / 50), under);
  });
}

/** @param {Strip} strip */
function followControls(strip) {
  const choice = /** @type {HTMLSelectElement} */ (strip.part("select"));
  choice.append(...recording.ctas.map((cta) => new Option(cta.name)));
  choice.addEventListener("change", () => showSubject({ cta: choice.selectedIndex, row: "", start: null }));
  for (const button of strip.figure.querySelectorAll("button")) button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  const position = /** @type {HTMLInputElement} */ (strip.part("input"));
  position.addEventListener("input", () => {
    const [first, last] = shownCTA.whole;
    const cycles = strip.to - strip.from;
    showCycles(first + (position.valueAsNumber / 1000) * (last - first - cycles), cycles);
  });
}

for (const strip of strips) {
  strip.figure.hidden = false;
  followControls(strip);
  followKeys(strip);
  followPointer(strip);
  new ResizeObserver(() => strip.draw()).observe(strip.area);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => strip.draw());
}
if (strips.length) showSubject(recording.subjects["finding-0"] ?? { cta: 0, row: "", start: null });
for (const link of document.querySelectorAll("a[href='#timeline'][data-subject]")) {
  link.addEventListener("click", () => showSubject(recording.subjects[link.getAttribute("data-subject") ?? ""]));
}
