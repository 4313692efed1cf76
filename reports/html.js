// Whatever has a data-tip shows it, as text, beside the pointer.
const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));

/** @param {PointerEvent} event */
function point(event) {
  const text = /** @type {Element} */ (event.target).closest("[data-tip]")?.getAttribute("data-tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) => Math.max(at + 16 + size > room ? at - 16 - size : at + 16, 0) + "px";
  tip.style.left = beside(event.clientX, tip.offsetWidth, document.documentElement.clientWidth);
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
}
document.body.addEventListener("pointermove", point);
document.body.addEventListener("pointerdown", point);
addEventListener("scroll", () => (tip.hidden = true));

/**
 * A gallery shows one figure at a time. Without scripts it shows them all.
 * @param {string | null | undefined} id
 */
function show(id) {
  const figure = document.getElementById(id ?? "");
  if (!figure?.matches("figure") || !figure.parentNode) return;
  for (const other of figure.parentNode.querySelectorAll("figure")) other.hidden = other !== figure;
  for (const tab of figure.parentNode.querySelectorAll("button")) tab.setAttribute("aria-pressed", String(tab.dataset.show === id));
}
for (const gallery of document.querySelectorAll(".gallery")) show(gallery.querySelector("figure")?.id);
show(location.hash.slice(1));
addEventListener("hashchange", () => show(location.hash.slice(1)));
document.body.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  show(target.getAttribute("data-show") ?? target.getAttribute("href")?.slice(1));
});

// A page in a frame tells its parent how tall to make the frame.
if (parent !== window) {
  const tell = () => parent.postMessage({ hopsimHeight: Math.ceil(document.documentElement.getBoundingClientRect().height) }, "*");
  new ResizeObserver(tell).observe(document.documentElement);
}
