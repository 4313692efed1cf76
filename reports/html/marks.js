// A chart is one stop for the Tab key, and the arrow keys move among its marks.

/** @type {Record<string, [number, number]>} */
export const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Finds the mark that an arrow leads to: the next in the same row, or the closest in the next row. At the end of a row,
 * left and right go on in the order of reading, so that they reach every mark.
 * @param {HTMLElement[]} marks In the order of reading.
 * @param {HTMLElement} from
 * @param {[number, number]} arrow
 */
function markAfter(marks, from, [across, down]) {
  if (across) return marks[marks.indexOf(from) + across];
  /** @type {(mark: HTMLElement) => number} */
  const rise = (mark) => (mark.offsetTop - from.offsetTop) * down;
  /** @type {(mark: HTMLElement) => number} */
  const aside = (mark) => Math.abs(mark.offsetLeft - from.offsetLeft);
  return marks.filter((mark) => rise(mark) > 0).sort((a, b) => rise(a) - rise(b) || aside(a) - aside(b))[0];
}

for (const plot of document.querySelectorAll(".plot")) {
  const marks = [.../** @type {NodeListOf<HTMLElement>} */ (plot.querySelectorAll("[data-tip]"))];
  marks.sort((a, b) => parseFloat(a.style.top) - parseFloat(b.style.top) || parseFloat(a.style.left) - parseFloat(b.style.left));
  /** @param {EventTarget | null} chosen */
  const choose = (chosen) => marks.forEach((mark) => (mark.tabIndex = mark === chosen ? 0 : -1));
  choose(marks[0]);
  plot.addEventListener("focusin", (event) => choose(event.target));
  plot.addEventListener("keydown", (event) => {
    const { key, target, altKey, metaKey } = /** @type {KeyboardEvent} */ (event);
    if (altKey || metaKey || !(arrows[key] || key === "Home" || key === "End")) return;
    event.preventDefault();
    const next = arrows[key] ? markAfter(marks, /** @type {HTMLElement} */ (target), arrows[key]) : marks.at(key === "Home" ? 0 : -1);
    next?.scrollIntoView({ block: "nearest", inline: "nearest" });
    next?.focus();
  });
}
