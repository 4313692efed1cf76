// Turns the recording, as reports/htmlpipeline.go writes it, into the rows of the timeline and of the barrier counts.

/**
 * @typedef {object} Kind What the pieces of a loop have in common.
 * @property {number} look Its colour, as a place in the legend.
 * @property {string} label
 * @property {string} what The first line of its tip, and `where` the last.
 * @property {string} where
 * @property {string} anchor The ID of its source line, if the page has that.
 * @property {"" | "never" | "cut"} ending
 *
 * @typedef {object} CTA
 * @property {string} name
 * @property {string} note What was left out.
 * @property {[number, number]} whole The cycles that there are, and `opening` those to show first.
 * @property {[number, number]} opening
 * @property {number | null} stop The cycle at which a deadlock or a fault stopped the kernel.
 * @property {Kind[]} kinds
 * @property {{name: string, group: string, pieces: [start: number, cycles: number, kind: number][]}[]} rows
 * @property {{name: string, stuck: string, states: [at: number, phase: number, pending: number, txBytes: number][]}[]} barriers
 *
 * @typedef {{cta: number, row: string, start: number | null}} Subject What a finding is about: a row, and the piece that starts there.
 *
 * @typedef {object} Piece
 * @property {number} start
 * @property {number} end
 * @property {number} look
 * @property {string} label
 * @property {string} anchor
 * @property {() => string} tip
 * @property {number} strip Pieces that overlap in time lie in different strips of their row.
 * @property {[number, number]} [bar] The part of the strip's height that is painted, if not all.
 * @property {boolean} [beginsPhase]
 *
 * @typedef {{name: string, group: string, strips: number, pieces: Piece[]}} Row
 */

/** @param {number} n */
export const commas = (n) => Math.round(n).toLocaleString("en-US");

/** @type {(n: number, noun: string) => string} */
const plural = (n, noun) => `${commas(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(start: number, end: number, ending: Kind["ending"]) => string} */
function interval(start, end, ending) {
  if (ending === "never") return `from cycle ${commas(start)}, and never ends`;
  if (ending === "cut") return `from cycle ${commas(start)} until the kernel stopped`;
  return `cycles ${commas(start)} to ${commas(end)} (${commas(end - start)})`;
}

/**
 * @param {CTA} cta
 * @returns {Row[]}
 */
export function timelineRows(cta) {
  const maxStrips = 8;
  return cta.rows.map(({ name, group, pieces }) => {
    /** @type {number[]} */
    const busyUntil = [];
    /** @type {(piece: [number, number, number]) => Piece} */
    const place = ([start, cycles, number]) => {
      const { look, label, what, where, anchor, ending } = cta.kinds[number];
      const end = ending === "never" ? Math.max(cta.whole[1], start) : start + cycles;
      let strip = busyUntil.findIndex((until) => until <= start);
      if (strip < 0) strip = busyUntil.length < maxStrips ? busyUntil.length : busyUntil.indexOf(Math.min(...busyUntil));
      busyUntil[strip] = end;
      return { start, end, look, label, anchor, strip, tip: () => `${name}: ${what}\n${interval(start, end, ending)}\n${where}`.trim() };
    };
    return { name, group, pieces: pieces.map(place), strips: Math.max(busyUntil.length, 1) };
  });
}

/** The places of the colours in the legend of the barrier counts. */
export const countLooks = { pending: 0, txCount: 1, surplus: 2, stuck: 3, phaseEnd: 4 };

/**
 * Gives each barrier a row of its pending arrivals and, if it is sent bytes, one of its tx-count.
 * @param {CTA} cta
 * @returns {Row[]}
 */
export function barrierRows(cta) {
  return cta.barriers.flatMap(({ name, stuck, states }) => {
    /** @type {(rowName: string, column: 2 | 3, look: number) => Row} */
    const row = (rowName, column, look) => {
      const least = states.reduce((n, state) => Math.min(n, state[column]), 0);
      const most = states.reduce((n, state) => Math.max(n, state[column]), 0);
      /** @param {number} n */
      const level = (n) => (most - n) / Math.max(most - least, 1);
      const pieces = states.map((state, i) => {
        const [start, phase, pending, txBytes] = state;
        const [n, last] = [state[column], i === states.length - 1];
        const end = last ? Math.max(stuck ? cta.whole[1] : Math.min(cta.whole[1], cta.stop ?? Infinity), start) : states[i + 1][0];
        const counts = `pending arrivals ${commas(pending)}, tx-count ${plural(txBytes, "byte")}`;
        /** @type {Piece} */
        const piece = {
          start,
          end,
          look: n < 0 ? countLooks.surplus : look,
          label: n ? commas(n) : "",
          anchor: "",
          strip: 0,
          bar: [level(Math.max(n, 0)), level(Math.min(n, 0))],
          beginsPhase: i > 0 && phase !== states[i - 1][1],
          tip: () => `${name}, phase ${phase}, from cycle ${commas(start)}\n${counts}${last && stuck ? "\nstuck: " + stuck : ""}`,
        };
        if (!last || !stuck || !n) return piece;
        return { ...piece, look: countLooks.stuck, bar: undefined, label: commas(Math.abs(n)) + (n < 0 ? " too many" : " missing") };
      });
      return { name: rowName, group: name, strips: 1, pieces };
    };
    const pending = row("pending", 2, countLooks.pending);
    return states.some((state) => state[3]) ? [pending, row("tx-count", 3, countLooks.txCount)] : [pending];
  });
}
