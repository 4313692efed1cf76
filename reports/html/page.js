// Links within the page, its galleries, and its height when it is in a frame.

/**
 * A gallery shows one figure at a time. Without scripts it shows them all.
 * @param {Element | null} figure
 */
function showFigure(figure) {
  if (!figure?.matches(".gallery > figure") || !figure.parentNode) return;
  for (const other of figure.parentNode.querySelectorAll("figure")) other.hidden = other !== figure;
  for (const tab of figure.parentNode.querySelectorAll("button")) {
    tab.setAttribute("aria-pressed", String(tab.getAttribute("aria-controls") === figure.id));
  }
}

/**
 * Goes to an element, so that the Back button returns. A plain link would not do: in a frame that is given as srcdoc, it
 * leads to the parent's address.
 * @param {string} id
 */
export function goTo(id) {
  const target = document.getElementById(id);
  if (!target) return;
  showFigure(target);
  if (parent === window) location.hash = id;
  else location.replace(location.href.split("#")[0] + "#" + id);
  target.scrollIntoView({ block: parent === window ? "start" : "nearest" });
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

const showAddressed = () => showFigure(document.getElementById(location.hash.slice(1)));
for (const gallery of document.querySelectorAll(".gallery")) showFigure(gallery.querySelector("figure"));
showAddressed();
addEventListener("hashchange", showAddressed);

document.body.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  showFigure(document.getElementById(target.getAttribute("aria-controls") ?? ""));
  const link = target.closest("a[href]")?.getAttribute("href");
  if (!link || (parent === window && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
  event.preventDefault();
  goTo(link.slice(1));
});

// A page in a frame tells its parent how tall to make the frame.
if (parent !== window) {
  const tell = () => parent.postMessage({ hopsimHeight: Math.ceil(document.documentElement.getBoundingClientRect().height) }, "*");
  new ResizeObserver(tell).observe(document.documentElement);
}
