/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function part(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/**
 * Says something that is about no one control, or with no text stops saying it.
 * @param {string} text
 */
export function notify(text) {
  part(document, "#notice", HTMLElement).textContent = text;
}
