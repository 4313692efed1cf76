// The recorded steps of one cluster, and what its shared memory and barriers hold after each. A chunk is 16 bytes.

/**
 * @typedef {[number, number]} Range the chunks from the first number up to the second
 * @typedef {{rank: number, barrier: number, phase: number, pending: number, txBytes: number}} Change a barrier after a step
 *
 * @typedef {object} Step
 * @property {string} kind one of the kinds of package steps
 * @property {string} text
 * @property {string} place its cycle and its line
 * @property {number} rank
 * @property {number} warps a bit for each warp that acts
 * @property {number} barrier what a wait or a pass tests
 * @property {number} copy
 * @property {Range[]} [chunks] of the copy's box, or for a read or a write of shared memory
 * @property {Change[]} [changes]
 *
 * @typedef {object} Recording
 * @property {string[]} ctas by rank
 * @property {string[]} barriers
 * @property {{name: string, chunks: Range}[] | null} buffers
 * @property {{rowChunks: number, outside?: Range[], placement: number, mask: number, multicast: boolean}[]} copies
 * @property {number[][]} placements the chunk of shared memory that each chunk of a box lies in
 * @property {Step[]} steps
 * @property {number} opening the step to show first
 * @property {string[]} colours for the first chunks of a row
 *
 * @typedef {object} CTAState
 * @property {Map<number, number | "outside" | "thread">} contents of each chunk that was written: its place in its row, if a copy read it
 * @property {Set<number>} awaited the chunks that a copy in flight will write
 * @property {Set<number>} touched the chunks that the latest step reads or writes
 * @property {Map<number, Change>} barriers
 * @property {Map<number, number>} waits the barrier that each waiting warp waits on
 */

export const lineChunks = 8;

/** @param {number} mask */
export const bitsOf = (mask) => [...Array(32).keys()].filter((bit) => (mask >>> bit) & 1);

/** @param {Range[]} [ranges] */
const chunksOf = (ranges = []) => ranges.flatMap(([first, end]) => Array.from({ length: end - first }, (_, i) => first + i));

/**
 * Gives each CTA's state after the step of an index.
 * @param {Recording} recording
 * @param {number} index
 */
export function stateAfter(recording, index) {
  /** @type {CTAState[]} */
  const ctas = recording.ctas.map(() => ({
    contents: new Map(),
    awaited: new Set(),
    touched: new Set(),
    barriers: new Map(),
    waits: new Map(),
  }));
  for (const step of recording.steps.slice(0, index + 1)) {
    for (const cta of ctas) cta.touched.clear();
    for (const change of step.changes ?? []) applyChange(change, ctas[change.rank]);
    const own = ctas[step.rank];
    if (step.kind === "wait") bitsOf(step.warps).forEach((warp) => own.waits.set(warp, step.barrier));
    if (step.kind === "pass") bitsOf(step.warps).forEach((warp) => own.waits.delete(warp));
    if (step.kind === "read" || step.kind === "write") own.touched = new Set(chunksOf(step.chunks));
    if (step.kind === "write") own.touched.forEach((chunk) => own.contents.set(chunk, "thread"));
    if (isOfCopy(step)) applyCopyStep(recording, step, ctas);
  }
  return ctas;
}

/**
 * @param {Change} change
 * @param {CTAState} cta
 */
function applyChange(change, cta) {
  const endsPhase = change.phase !== cta.barriers.get(change.barrier)?.phase;
  for (const [warp, barrier] of cta.waits) if (endsPhase && barrier === change.barrier) cta.waits.delete(warp);
  cta.barriers.set(change.barrier, change);
}

/** @param {Step} step */
export const isOfCopy = (step) => ["issue", "land", "leave"].includes(step.kind);

/**
 * @param {Recording} recording
 * @param {Step} step
 * @param {CTAState[]} ctas
 */
function applyCopyStep(recording, step, ctas) {
  const copy = recording.copies[step.copy];
  const placement = recording.placements[copy.placement];
  const piece = chunksOf(step.chunks);
  if (step.kind === "leave") ctas[step.rank].touched = new Set(piece.map((i) => placement[i]));
  for (const cta of bitsOf(copy.mask).map((rank) => ctas[rank])) {
    if (step.kind === "issue") placement.forEach((chunk) => cta.awaited.add(chunk));
    for (const i of piece) {
      const outside = copy.outside?.some(([first, end]) => first <= i && i < end);
      cta.contents.set(placement[i], outside ? "outside" : i % (copy.rowChunks || lineChunks));
      cta.awaited.delete(placement[i]);
      cta.touched.add(placement[i]);
    }
  }
}

/**
 * Gives the barriers of a CTA that anything happens to after their init, each with the most bytes that it ever has due.
 * @param {Recording} recording
 * @param {number} rank
 */
export function barriersInUse(recording, rank) {
  /** @type {Map<number, number>} */
  const most = new Map();
  const note = (/** @type {number} */ barrier, bytes = 0) => most.set(barrier, Math.max(most.get(barrier) ?? 0, Math.abs(bytes)));
  for (const step of recording.steps.filter(({ kind }) => kind !== "init")) {
    if ((step.kind === "wait" || step.kind === "pass") && step.rank === rank) note(step.barrier);
    for (const change of step.changes ?? []) if (change.rank === rank) note(change.barrier, change.txBytes);
  }
  return [...most].sort(([a], [b]) => a - b);
}
