// Shows the page that the address names, and keeps the address equal to what is shown.

import { fromQuery, longestAddress, splitHash, toHash } from "./address.js";
import { notify, part } from "./dom.js";
import { Engine } from "./engine.js";
import { LabView } from "./lab.js";

/** Browsers refuse to change an address more often than about this. */
const addressMilliseconds = 350;

const frontPage = "lessons";
const pages = new Map([...document.querySelectorAll("article")].map((page) => [page.id.replace("page-", ""), page]));
const engine = new Engine();

/** @type {Map<string, LabView>} */
const labs = new Map();
for (const lab of JSON.parse(part(document, "#labs", HTMLElement).textContent)) {
  const view = new LabView(lab, part(document, `#page-${lab.id}`, HTMLElement), engine, (undoable) => noteChange(lab.id, undoable));
  view.setState(JSON.parse(session((storage) => storage.getItem(storageKey(lab.id))) ?? "{}"));
  labs.set(lab.id, view);
}

let current = "";
/** @type {ReturnType<typeof setTimeout> | undefined} */
let addressDue;

/**
 * Each page's state is also kept for the browser's tab, so that a reload loses nothing that was typed into another page.
 * A browser may forbid that or have no room, and then there is still the address.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function session(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/** @param {string} id */
function storageKey(id) {
  return location.pathname.replace(/index\.html$/, "") + "#" + id;
}

/**
 * @param {string} id
 * @param {boolean} undoable
 */
function noteChange(id, undoable) {
  const state = labs.get(id)?.state();
  session((storage) => storage.setItem(storageKey(id), JSON.stringify(state)));
  if (id !== current) return;
  // Each entry of the history has its state too, at once and however long it is. Back and Forward go by that.
  if (undoable) history.pushState(state, "");
  else session(() => history.replaceState(state, ""));
  addressDue ??= setTimeout(writeAddress, addressMilliseconds);
}

/** Puts the state in the address, and reports whether it fits. */
async function writeAddress() {
  clearTimeout(addressDue);
  addressDue = undefined;
  const [id, state] = [current, labs.get(current)?.state() ?? {}];
  const hash = await toHash(id, state);
  const fits = hash.length <= longestAddress;
  const stillSo = id === splitHash(location.hash).page || location.hash === "";
  if (stillSo && JSON.stringify(state) === JSON.stringify(labs.get(id)?.state() ?? {}))
    history.replaceState(state, "", fits ? hash : `#${id}`);
  return fits;
}

async function followAddress() {
  clearTimeout(addressDue);
  addressDue = undefined;
  notify("");
  const hash = location.hash;
  const { page, query } = splitHash(hash);
  const id = pages.has(page) ? page : frontPage;
  if (page !== "" && page !== id) notify("This link names a page that the playground does not have.");
  // A link with no values, such as a tab's, leaves the page as the reader had it.
  let state = history.state;
  if (!state && query !== null) {
    try {
      state = await fromQuery(query);
    } catch {
      notify("This link is damaged or cut short, so its text cannot be shown. Ask for it again.");
    }
    if (hash !== location.hash) return;
  }
  const lab = labs.get(id);
  if (state) lab?.setState(state);
  showPage(id);
  noteChange(id, false);
  lab?.run();
}

/** @param {string} id */
function showPage(id) {
  if (id === current) return;
  labs.get(current)?.leave();
  for (const [other, page] of pages) page.hidden = other !== id;
  const page = part(document, `#page-${id}`, HTMLElement);
  const tab = page.matches(".lesson") ? frontPage : id;
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.getAttribute("href") === `#${tab}` ? "page" : null;
  document.title = `${page.dataset.title} - hopsim playground`;
  document.body.classList.add("live");
  if (current !== "") page.focus({ preventScroll: true });
  scrollTo(0, 0);
  current = id;
}

async function share() {
  if (!(await writeAddress())) return notify("This text is too long for a link. Share it as a file.");
  try {
    await navigator.clipboard.writeText(location.href);
    notify("The link is copied. It opens this page as you have it now.");
  } catch {
    // A page that is not served over HTTPS has no clipboard.
    notify("Copy the address from your browser's address bar. It opens this page as you have it now.");
  }
}

const shareButton = part(document, "#share", HTMLElement);
shareButton.hidden = false;
shareButton.addEventListener("click", share);
addEventListener("popstate", followAddress);
addEventListener("input", () => notify(""));
followAddress();
