// Reads and sets the controls of a lab's form.

import { part } from "./dom.js";

/** @import { Control, Values } from "./types.js" */

export class Controls {
  /**
   * @param {HTMLFormElement} form
   * @param {Control[]} controls
   */
  constructor(form, controls) {
    this.form = form;
    this.controls = controls;
    form.addEventListener("input", () => this.#decorate());
    for (const editor of form.querySelectorAll("textarea")) {
      editor.addEventListener("scroll", () => (gutterOf(editor).scrollTop = editor.scrollTop));
    }
  }

  /** @param {Control} control */
  #inputs(control) {
    return /** @type {HTMLInputElement[]} */ ([...this.form.querySelectorAll(`[name="${control.name}"]`)]);
  }

  /**
   * Gives what holds a control and its label.
   * @param {Control} control
   */
  elementOf(control) {
    return this.#inputs(control)[0].closest(".control");
  }

  /** @returns {Values} */
  read() {
    return Object.fromEntries(this.controls.map((control) => [control.name, this.#valueOf(control)]));
  }

  /** @param {Control} control */
  #valueOf(control) {
    const inputs = this.#inputs(control);
    if (control.kind === "choice") return inputs.find((input) => input.checked)?.value ?? control.value;
    if (control.kind === "mask") return "0b" + inputs.reduce((mask, input, bit) => mask | (Number(input.checked) << bit), 0).toString(2);
    return inputs[0].value;
  }

  /**
   * Sets some controls, or all. One that has no value here, or one that it cannot take, gets its first value.
   * @param {Values} values
   */
  write(values, controls = this.controls) {
    for (const control of controls) {
      let value = values[control.name] ?? control.value;
      const isNumber = control.kind === "mask" || control.kind === "range";
      if (isNumber ? !(Number(value) >= 0) : control.options?.every((option) => option.value !== value)) value = control.value;
      this.#inputs(control).forEach((input, bit) => {
        if (control.kind === "choice") input.checked = input.value === value;
        else if (control.kind === "mask") input.checked = ((Number(value) >> bit) & 1) === 1;
        else input.value = value;
      });
    }
    this.#decorate();
  }

  /** Brings what stands beside the controls up to date: values, and the numbers of lines. */
  #decorate() {
    for (const control of this.controls) {
      const [input] = this.#inputs(control);
      const shown = this.elementOf(control)?.querySelector(".value");
      if (shown) shown.textContent = this.#valueOf(control);
      if (input instanceof HTMLTextAreaElement) numberLines(input, 0);
    }
  }

  /**
   * Marks a line of an editor as mistaken, until the text changes. With no control, it clears all marks.
   * @param {Control} [control]
   */
  mark(control, line = 0) {
    for (const editor of this.form.querySelectorAll("textarea")) {
      const mistaken = editor.name === control?.name;
      numberLines(editor, mistaken ? line : 0);
      editor.ariaInvalid = String(mistaken);
    }
  }

  /**
   * Puts the cursor in an editor. Lines and columns count from 1.
   * @param {Control} control
   * @param {number} line
   * @param {number} column
   */
  goTo(control, line, column) {
    const editor = part(this.form, `[name="${control.name}"]`, HTMLTextAreaElement);
    const lines = editor.value.split("\n");
    const at = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    editor.focus();
    editor.setSelectionRange(at, at);
    editor.scrollTop = ((line - 0.5) / lines.length) * editor.scrollHeight - editor.clientHeight / 2;
  }
}

/** @param {HTMLTextAreaElement} editor */
const gutterOf = (editor) => /** @type {HTMLElement} */ (editor.previousElementSibling);

/**
 * @param {HTMLTextAreaElement} editor
 * @param {number} marked a line to mark, or 0
 */
function numberLines(editor, marked) {
  const gutter = gutterOf(editor);
  const numbers = editor.value.split("\n").map((_, i) => `${i + 1}\n`);
  const mark = document.createElement("mark");
  mark.textContent = numbers[marked - 1] ?? "";
  gutter.replaceChildren(numbers.slice(0, Math.max(marked - 1, 0)).join(""), mark, numbers.slice(marked).join(""));
  gutter.scrollTop = editor.scrollTop;
}
