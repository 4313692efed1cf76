// Draws rows of pieces along time. There can be 100,000 pieces, so they go on a canvas.

import { commas, countLooks } from "./rows.js";

/** @import { Piece, Row } from "./rows.js" */
/** @typedef {{row: Row, piece: Piece}} Spot */

const headingHeight = 20;

/** @param {Row} row */
const heightOf = (row) => Math.max(22, Math.min(4 + 14 * row.strips, 60));

export class Strip {
  /** @type {Row[]} */
  rows = [];
  /** The top of each row, in pixels. @type {Map<Row, number>} */
  tops = new Map();
  from = 0;
  to = 1;
  /** @type {number | null} */
  stop = null;
  /** The piece that the pointer or the keyboard is on. @type {Spot | null} */
  cursor = null;
  /** The piece that a finding is about. @type {Spot | null} */
  subject = null;

  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.area = this.part(".area");
    this.canvas = /** @type {HTMLCanvasElement} */ (this.part("canvas"));
    this.keys = [...figure.querySelectorAll(".legend li")];
  }

  /** @param {string} selector */
  part(selector) {
    return /** @type {HTMLElement} */ (this.figure.querySelector(selector));
  }

  /**
   * Lists the rows under their groups, and marks the row or the group of a name.
   * @param {Row[]} rows
   * @param {string} named
   */
  setRows(rows, named) {
    const names = this.part(".names");
    let top = 0;
    /** @type {(text: string, height: number, kind: string) => void} */
    const addName = (text, height, kind) => {
      const name = Object.assign(document.createElement("div"), { textContent: text, title: text, className: kind });
      name.style.height = name.style.lineHeight = height + "px";
      names.append(name);
      top += height;
    };
    [this.rows, this.tops, this.cursor, this.subject] = [rows, new Map(), null, null];
    names.replaceChildren();
    rows.forEach((row, i) => {
      if (row.group !== rows[i - 1]?.group) addName(row.group, headingHeight, "group");
      this.tops.set(row, top);
      addName(row.name, heightOf(row), named === row.name || named === row.group ? "named error" : "");
    });
    this.canvas.style.height = top + "px";
    const used = new Set(rows.flatMap((row) => row.pieces.map((piece) => piece.look)));
    if (rows.some((row) => row.pieces.some((piece) => piece.beginsPhase))) used.add(countLooks.phaseEnd);
    this.keys.forEach((key, look) => key.toggleAttribute("hidden", !used.has(look)));
  }

  /** @param {number} cycle */
  x(cycle) {
    return ((cycle - this.from) / (this.to - this.from)) * this.area.clientWidth;
  }

  /**
   * Gives the top and the height of a piece's strip.
   * @type {(row: Row, piece: Piece) => [number, number]}
   */
  stripOf(row, piece) {
    const pitch = (heightOf(row) - 4) / row.strips;
    return [(this.tops.get(row) ?? 0) + 2 + piece.strip * pitch, pitch - (row.strips > 1 ? 1 : 0)];
  }

  /**
   * Finds the piece under the pointer, or one within a few pixels of it.
   * @param {MouseEvent} event
   * @returns {Spot | null}
   */
  spotAt(event) {
    const box = this.area.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const row = this.rows.find((r) => y >= (this.tops.get(r) ?? 0) && y < (this.tops.get(r) ?? 0) + heightOf(r));
    if (!row) return null;
    const cyclesPerPixel = (this.to - this.from) / box.width;
    const cycle = this.from + x * cyclesPerPixel;
    const strip = Math.min(Math.floor(((y - (this.tops.get(row) ?? 0)) / heightOf(row)) * row.strips), row.strips - 1);
    const pieces = row.pieces.filter((p) => p.strip === strip);
    const piece = nearest(pieces, cycle);
    return piece && distance(piece, cycle) <= 4 * cyclesPerPixel ? { row, piece } : null;
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    const text = getComputedStyle(this.area);
    Object.assign(pen, { font: `12px ${text.fontFamily}`, textAlign: "center", textBaseline: "middle" });
    const axis = getComputedStyle(this.part(".cycles"));
    pen.fillStyle = axis.borderBottomColor;
    for (const cycle of this.drawAxis(width)) pen.fillRect(Math.round(this.x(cycle)), 0, 1, height);
    const colours = this.keys.map((key) => getComputedStyle(/** @type {Element} */ (key.firstElementChild)));
    const looks = colours.map((style) => ({ fill: style.backgroundColor, on: style.color }));
    if (this.stop !== null && this.stop >= this.from && this.stop <= this.to) {
      const x = Math.min(Math.round(this.x(this.stop)), width - 1);
      const onLeft = x > width - 130;
      pen.save();
      Object.assign(pen, { fillStyle: axis.color, textAlign: onLeft ? "right" : "left" });
      pen.fillRect(x, 0, 1, height);
      pen.fillText("the kernel stopped", x + (onLeft ? -5 : 5), headingHeight / 2);
      pen.restore();
    }
    for (const row of this.rows) this.drawRow(pen, row, width, looks);
    this.outline(".cursor", this.cursor);
    this.outline(".subject", this.subject);
  }

  /**
   * Labels round cycles, and returns them.
   * @param {number} width
   */
  drawAxis(width) {
    const labelWidth = 24 + 8 * commas(this.to).length;
    let step = 1;
    for (let i = 0; step * width < (this.to - this.from) * labelWidth && width > 0; i++) step *= [2, 2.5, 2][i % 3];
    const ticks = [];
    for (let cycle = Math.ceil(this.from / step) * step; cycle <= this.to && width > 0; cycle += step) ticks.push(Math.abs(cycle));
    const labels = ticks
      .filter((cycle) => this.x(cycle) + labelWidth - 24 < width)
      .map((cycle) => {
        const label = Object.assign(document.createElement("span"), { textContent: commas(cycle) });
        label.style.left = Math.round(this.x(cycle)) + "px";
        return label;
      });
    this.part(".cycles > div").replaceChildren(...labels);
    return ticks;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Row} row
   * @param {number} width
   * @param {{fill: string, on: string}[]} looks
   */
  drawRow(pen, row, width, looks) {
    const scale = width / (this.to - this.from);
    /** @param {number} cycle */
    const pixel = (cycle) => Math.round(Math.max(Math.min((cycle - this.from) * scale, width), 0));
    const paintedTo = new Array(row.strips).fill(0);
    const phaseEnds = new Set();
    for (const piece of row.pieces) {
      if (piece.end < this.from || piece.start > this.to) continue;
      const [left, right] = [pixel(piece.start), pixel(piece.end)];
      if (piece.beginsPhase && piece.start >= this.from) phaseEnds.add(left);
      // A piece that is narrower than a pixel shows only if its pixel is still free.
      if (left === right && paintedTo[piece.strip] > left) continue;
      paintedTo[piece.strip] = Math.max(right, left + 1);
      const [top, height] = this.stripOf(row, piece);
      const [upper, lower] = piece.bar ?? [0, 1];
      const [y, barHeight] = [top + upper * height, (lower - upper) * height];
      const barWidth = Math.max(right - left - (right - left > 4 && !piece.bar ? 1 : 0), 1);
      pen.fillStyle = looks[piece.look].fill;
      pen.fillRect(left, y, barWidth, Math.max(barHeight, 1));
      if (piece.label && barHeight >= 12 && barWidth > 12 && pen.measureText(piece.label).width + 4 < barWidth) {
        pen.fillStyle = looks[piece.look].on;
        pen.fillText(piece.label, (left + right) / 2, y + barHeight / 2 + 1);
      }
    }
    // Marks that are too close to tell apart would only hide the counts.
    if (phaseEnds.size > width / 8) return;
    pen.fillStyle = looks[countLooks.phaseEnd].fill;
    for (const x of phaseEnds) pen.fillRect(x, this.tops.get(row) ?? 0, 1, heightOf(row));
  }

  /**
   * @param {string} selector
   * @param {Spot | null} spot
   */
  outline(selector, spot) {
    const box = this.part(selector);
    box.hidden = !spot || spot.piece.end < this.from || spot.piece.start > this.to;
    if (!spot) return;
    const [top, height] = this.stripOf(spot.row, spot.piece);
    const [left, right] = [Math.max(this.x(spot.piece.start), 0), Math.min(this.x(spot.piece.end), this.area.clientWidth)];
    Object.assign(box.style, { top: top + "px", height: height + "px", left: left + "px", width: Math.max(right - left, 1) + "px" });
  }
}

/** @type {(piece: Piece, cycle: number) => number} */
const distance = (piece, cycle) => Math.max(piece.start - cycle, cycle - piece.end, 0);

/**
 * Finds the piece that is closest to a cycle, and of several the last.
 * @type {(pieces: Piece[], cycle: number) => Piece | undefined}
 */
export const nearest = (pieces, cycle) => pieces.reduce((a, b) => (distance(b, cycle) <= distance(a, cycle) ? b : a), pieces[0]);
