// One lesson's or one tab's controls, joined to their answer.

import { Answer } from "./answer.js";
import { commandOf, fileName } from "./command.js";
import { Controls } from "./controls.js";
import { notify, part } from "./dom.js";

/** @import { Engine } from "./engine.js" */
/** @import { Lab, Request, Values } from "./types.js" */

/** How long typing must pause before the text is run. */
const pauseMilliseconds = 300;

export class LabView {
  #view = 0;
  /** The values of the example that was loaded last. */
  #example = /** @type {Values} */ ({});
  /** The request that is shown or under way. */
  #asked = "";
  /** @type {object | undefined} */
  #latestTurn;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #typing;

  /**
   * @param {Lab} lab
   * @param {HTMLElement} page
   * @param {Engine} engine
   * @param {(undoable: boolean) => void} onChange is told of each change of state, and whether Back should undo it
   */
  constructor(lab, page, engine, onChange) {
    this.lab = lab;
    this.engine = engine;
    this.onChange = onChange;
    const form = part(page, "form", HTMLFormElement);
    this.controls = new Controls(form, lab.controls);
    this.answer = new Answer(part(page, ".lab", HTMLElement), lab.lines ?? {}, () => onChange(false));
    this.viewButtons = [...page.querySelectorAll(".views button")];
    this.setState({});
    this.#example = this.controls.read();

    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => {
      if (!(target instanceof Element) || !target.hasAttribute("name")) return;
      this.answer.step = "";
      this.#dropStraySource();
      onChange(false);
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.run(), target.matches("textarea, [type=text]") ? pauseMilliseconds : 0);
    });
    this.viewButtons.forEach((button, view) =>
      button.addEventListener("click", () => {
        this.#chooseView(view);
        onChange(false);
        this.run();
      }),
    );
    this.answer.stopButton.addEventListener("click", () => (this.#asked === "" ? this.run() : engine.stop()));
    page.querySelector(".reset")?.addEventListener("click", () => this.#replace({}));
    page.querySelector(".draft")?.addEventListener("click", () => this.#draft());
    page
      .querySelector(".load")
      ?.addEventListener("click", () => this.#loadExample(part(page, ".examples select", HTMLSelectElement).selectedIndex));
  }

  /**
   * Gives all that differs from a fresh page.
   * @returns {Values}
   */
  state() {
    const values = this.controls.read();
    const changed = this.lab.controls.filter(({ name, value }) => values[name] !== value).map(({ name }) => [name, values[name]]);
    if (this.#view > 0) changed.push(["view", viewName(this.lab.views[this.#view].label)]);
    if (this.answer.step !== "") changed.push(["step", this.answer.step]);
    return Object.fromEntries(changed);
  }

  /** @param {Values} state */
  setState(state) {
    this.controls.write(state);
    const view = this.lab.views.findIndex(({ label }) => viewName(label) === state.view);
    this.#chooseView(Math.max(view, 0));
    const step = /^\d+$/.test(state.step ?? "") ? state.step : "";
    if (step !== this.answer.step) this.#asked = "";
    this.answer.step = step;
    // The lesson's own picture stands in until the engine has loaded, but it shows the first values only.
    if (Object.keys(this.state()).length > 0) this.answer.root.querySelector(".placeholder")?.remove();
  }

  /** @param {number} view */
  #chooseView(view) {
    this.#view = view;
    this.viewButtons.forEach((button, i) => (button.ariaPressed = String(i === view)));
  }

  /**
   * Puts other values in the controls, in such a way that Back brings the reader's own again.
   * @param {Values} values
   */
  #replace(values) {
    const before = this.controls.read();
    this.setState({ ...values, view: this.state().view });
    const after = this.controls.read();
    const losesText = this.lab.controls.some(
      ({ kind, name, value }) => kind === "editor" && ![value, after[name], ""].includes(before[name]),
    );
    notify(losesText ? "Your browser's Back button restores the text that was here." : "");
    this.onChange(true);
    this.run();
  }

  /** @param {number} index */
  async #loadExample(index) {
    try {
      const examples = await (await fetch("examples.json")).json();
      const blank = this.lab.controls.filter((control) => !control.options).map((control) => [control.name, ""]);
      this.#replace({ ...Object.fromEntries(blank), ...examples[this.lab.id][index] });
      this.#example = this.controls.read();
    } catch {
      notify("The examples could not be loaded. Check your connection, and try again.");
    }
  }

  /** Clears an example's source once other PTX has been pasted, whose counts would else stand beside the wrong lines. */
  #dropStraySource() {
    const values = this.controls.read();
    const source = this.lab.controls.find(({ name, sourceOf }) => sourceOf && values[name] === this.#example[name]);
    if (source && fileName(source, values) !== fileName(source, this.#example)) this.controls.write({ [source.name]: "" }, [source]);
  }

  async #draft() {
    if (!this.lab.draft) return;
    // A run that still waits for typing to pause would replace this request.
    clearTimeout(this.#typing);
    const { command, into } = this.lab.draft;
    const reply = await this.#ask({ ...commandOf(this.lab, command, this.controls.read()), views: [] });
    if (reply) this.#replace({ ...this.controls.read(), [into]: reply.stdout });
  }

  /** Answers the controls as they are now, unless that answer is already shown or under way. */
  async run() {
    clearTimeout(this.#typing);
    const request = { ...commandOf(this.lab, this.lab.command, this.controls.read()), views: this.lab.views[this.#view].show ?? [] };
    if (JSON.stringify(request) === this.#asked) return;
    const reply = await this.#ask(request);
    if (reply) this.answer.show(reply);
  }

  /** Drops a run that waits for typing to pause, so that it cannot replace that of another page. */
  leave() {
    clearTimeout(this.#typing);
  }

  /**
   * Gives the reply to a request if hopsim could do the job, and otherwise shows why it could not.
   * @param {Request} request
   */
  async #ask(request) {
    const turn = (this.#latestTurn = {});
    this.#asked = JSON.stringify(request);
    this.answer.showCommand(request.args);
    const reply = await this.engine.ask(request, (progress) => turn === this.#latestTurn && this.answer.showWork(progress));
    if (turn !== this.#latestTurn) return null;
    this.answer.showWork(reply ? "idle" : "stopped");
    this.controls.mark();
    if (reply && reply.status < 2) return reply;
    this.#asked = "";
    if (reply) this.#showMistake(reply.stderr);
    return null;
  }

  /**
   * Shows a message, and marks the line that it names in an editor.
   * @param {string} message
   */
  #showMistake(message) {
    const values = this.controls.read();
    const editors = this.lab.controls.filter((control) => control.kind === "editor");
    const toDraft = editors.find(({ name }) => name === this.lab.draft?.into && values[name].trim() === "");
    if (toDraft && this.lab.draft && message.includes(fileName(toDraft, values))) {
      const button = { label: this.lab.draft.label, action: () => this.#draft() };
      return this.answer.showMistake(`The ${toDraft.name} is empty.`, this.controls.elementOf(toDraft), button);
    }
    // A mistake in the PTX comes as "launch.yaml:2:1: ptx: kernel.ptx:7:3: ...", so the last place is the one that matters.
    for (const [, file, line, column] of [...message.matchAll(/(?:([\w.]+):|line )(\d+)(?::(\d+)|, column (\d+))?/g)].reverse()) {
      const editor = file ? editors.find((control) => fileName(control, values) === file) : editors[0];
      if (!editor) continue;
      if (file && !message.startsWith(file)) message = message.slice(message.lastIndexOf(`${file}:${line}`)).replace(/\n +\d+ \|.*/s, "");
      this.controls.mark(editor, Number(line));
      const action = () => this.controls.goTo(editor, Number(line), Number(column ?? 1));
      return this.answer.showMistake(message, this.controls.elementOf(editor), { label: `Go to line ${line}`, action });
    }
    this.answer.showMistake(message, this.controls.form.querySelector(".tool .control:focus-within"));
  }
}

/** @param {string} label */
const viewName = (label) => label.toLowerCase().replaceAll(" ", "-");
