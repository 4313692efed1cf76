// Whatever has a data-tip shows it, as text, when it is pointed at or has the focus.

const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));

/** The element that the tip stands beside, if the keyboard brought it up. It then follows that element. @type {Element | null} */
let followed = null;

/**
 * Puts the tip below a rectangle, or above it if there is no room.
 * @param {DOMRect} beside
 */
function placeTip(beside) {
  const { clientWidth, clientHeight } = document.documentElement;
  const below = beside.bottom + 8;
  tip.style.left = Math.max(Math.min(beside.left, clientWidth - tip.offsetWidth - 4), 0) + "px";
  tip.style.top = Math.max(below + tip.offsetHeight > clientHeight ? beside.top - 8 - tip.offsetHeight : below, 0) + "px";
}

/**
 * @param {string | null | undefined} text Without any, the tip is hidden.
 * @param {Element | MouseEvent} [beside]
 */
export function showTip(text, beside) {
  tip.hidden = !text;
  tip.textContent = text ?? "";
  followed = text && beside instanceof Element ? beside : null;
  if (beside instanceof Element) placeTip(beside.getBoundingClientRect());
  else if (beside) placeTip(new DOMRect(beside.clientX + 12, beside.clientY - 8, 0, 20));
}

/**
 * Shows an element's tip, and marks it and its twins. Null clears them.
 * @param {Element | null} element
 * @param {MouseEvent} [pointer]
 */
function point(element, pointer) {
  for (const marked of document.querySelectorAll(".pointed, .twin")) marked.classList.remove("pointed", "twin");
  document.querySelector("[aria-describedby=tip]")?.removeAttribute("aria-describedby");
  showTip(element?.getAttribute("data-tip"), pointer ?? element ?? undefined);
  if (!element) return;
  element.classList.add("pointed");
  if (!element.hasAttribute("aria-label")) element.setAttribute("aria-describedby", "tip");
  for (const other of element.closest("figure")?.querySelectorAll("[data-twin]") ?? []) {
    if (other !== element && other.getAttribute("data-twin") === element.getAttribute("data-twin")) other.classList.add("twin");
  }
}

/** @param {Event} event */
function tipped(event) {
  const target = /** @type {Element} */ (event.target);
  return target.matches(".row") ? target.nextElementSibling : target.closest("[data-tip]");
}

// These listen on the way down, so that a strip, which finds its own tips, has the last word.
for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
  document.body.addEventListener(type, (event) => point(tipped(event), event), true);
}
document.body.addEventListener(
  "focusin",
  (event) => /** @type {Element} */ (event.target).matches(":focus-visible") && point(tipped(event)),
  true,
);
document.body.addEventListener("focusout", () => followed && point(null));
document.documentElement.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && !followed && point(null));
addEventListener("keydown", (event) => event.key === "Escape" && point(null));
addEventListener("scroll", () => (followed ? placeTip(followed.getBoundingClientRect()) : point(null)), true);
