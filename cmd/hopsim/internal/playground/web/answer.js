// Shows what hopsim has answered. All that it printed goes into the page as text. Its HTML goes into a frame that has no
// access to the page.

import { commandLine } from "./command.js";
import { part } from "./dom.js";

/** @import { Progress, Reply } from "./types.js" */

export class Answer {
  /** The frame in view, and the one that takes its place once it has drawn itself. */
  #frames = /** @type {{shown?: HTMLIFrameElement, next?: HTMLIFrameElement}} */ ({});
  /** The step that the reader has gone to in the view that steps through a run, or "". */
  step = "";

  /**
   * @param {HTMLElement} root
   * @param {Record<string, number>} excerpts the parts of the text report to show below the verdict, and the most lines of each
   * @param {() => void} onStep
   */
  constructor(root, excerpts, onStep) {
    this.root = root;
    this.excerpts = new Map(Object.entries(excerpts));
    this.mistake = part(root, ".mistake", HTMLElement);
    this.stopButton = part(root, ".stop", HTMLButtonElement);
    addEventListener("message", ({ source, data }) => {
      const frame = Object.values(this.#frames).find((frame) => frame?.contentWindow === source);
      if (frame && data.hopsimHeight > 0) this.#fit(frame, data.hopsimHeight);
      if (frame && Number.isInteger(data.hopsimStep)) {
        this.step = String(data.hopsimStep);
        onStep();
      }
    });
  }

  /** @param {Progress | "stopped" | "idle"} state */
  showWork(state) {
    const bar = part(this.root, "progress", HTMLProgressElement);
    const busy = typeof state === "object";
    if (busy && state.share !== undefined) bar.value = state.share;
    else bar.removeAttribute("value");
    bar.hidden = !busy;
    part(this.root, ".doing", HTMLElement).textContent = busy ? state.doing : { stopped: "Stopped", idle: "" }[state];
    if (state === "idle" && document.activeElement === this.stopButton) this.root.focus({ preventScroll: true });
    part(this.root, ".work", HTMLElement).hidden = state === "idle";
    this.stopButton.textContent = busy ? "Stop" : "Run";
    this.root.dataset.work = busy ? "busy" : state;
  }

  /**
   * Shows a message in place of an answer. The last answer stays, marked as out of date.
   * @param {string} message
   * @param {Element | null} control the one that is at fault, if that is known
   * @param {{label: string, action: () => void}} [button]
   */
  showMistake(message, control, button) {
    // Where the answer is not beside the controls, it may be out of sight.
    if (control && getComputedStyle(this.root).position !== "sticky") control.after(this.mistake);
    else part(this.root, ".outcome", HTMLElement).before(this.mistake);
    part(this.mistake, "pre", HTMLElement).textContent = message.replace(/^hopsim: /, "").trimEnd();
    const element = part(this.mistake, "button", HTMLButtonElement);
    element.hidden = !button;
    element.textContent = button?.label ?? "";
    element.onclick = button?.action ?? null;
    this.mistake.hidden = false;
    this.root.classList.add("outdated");
  }

  /** @param {string[]} args */
  showCommand(args) {
    const command = part(this.root, ".command", HTMLElement);
    command.hidden = false;
    part(command, "code", HTMLElement).textContent = commandLine(args);
  }

  /** @param {Reply} reply */
  show(reply) {
    this.mistake.hidden = true;
    this.root.classList.remove("outdated");
    // A line that starts with a space goes on from the one above.
    const entries = reply.stdout.trimEnd().split(/\n+(?=\S)/);
    const verdict = part(this.root, ".verdict", HTMLElement);
    const hasVerdict = /^(OK|FAILED|INCOMPLETE|SAME|DIFFERENT|VALID|INVALID|No bank|[\d,]+ bank|The log)/.test(entries[0]);
    verdict.textContent = hasVerdict ? unwrap(entries[0]) : "";
    verdict.className = `verdict ${reply.status !== 0 ? "error" : /^([\d,]+ bank|INCOMPLETE)|warning/.test(entries[0]) ? "warning" : "ok"}`;
    const lines = part(this.root, ".lines", HTMLElement);
    const chosen = entries.flatMap((entry) => entry.split("\n", this.excerpts.get(entry.split(" ", 1)[0]) ?? 0));
    lines.textContent = [...chosen, reply.stderr].join("\n").trim();
    lines.hidden = lines.textContent === "";
    part(this.root, ".report", HTMLElement).textContent = reply.stdout.slice(hasVerdict ? entries[0].length : 0).replace(/^\n+/, "");

    this.#frames.next?.remove();
    this.#frames.next = reply.page === "" ? undefined : this.#addFrame(reply.page);
    if (reply.page === "") this.#replaceView(undefined);
  }

  /**
   * Starts to draw a page out of sight, so that the view does not flicker. A new frame also adds nothing to the history.
   * @param {string} page
   */
  #addFrame(page) {
    const frame = document.createElement("iframe");
    frame.sandbox.add("allow-scripts");
    frame.title = "Pictures of the answer";
    frame.className = "unseen";
    frame.srcdoc = page;
    frame.onload = () => this.step !== "" && frame.contentWindow?.postMessage({ hopsimStep: Number(this.step) }, "*");
    const view = part(this.root, ".view", HTMLElement);
    frame.style.setProperty("--width", `${view.clientWidth || innerWidth}px`);
    return view.appendChild(frame);
  }

  /**
   * @param {HTMLIFrameElement} frame
   * @param {number} height
   */
  #fit(frame, height) {
    frame.style.height = `${Math.ceil(height)}px`;
    if (frame === this.#frames.next) this.#replaceView(frame);
  }

  /** @param {HTMLIFrameElement | undefined} frame or none, for the text report */
  #replaceView(frame) {
    this.root.querySelector(".placeholder")?.remove();
    this.#frames.shown?.remove();
    this.#frames = { shown: frame };
    frame?.classList.remove("unseen");
    part(this.root, ".report", HTMLElement).hidden = frame !== undefined;
  }
}

/** @param {string} text */
const unwrap = (text) => text.replace(/\s*\n\s*/g, " ");
