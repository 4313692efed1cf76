// From the values of a lab's controls to a command line of hopsim. labs.yaml describes the notation.

/** @import { Command, Control, Lab, Values } from "./types.js" */

const placeholder = /\{(\w+)\}/g;

/**
 * @param {Lab} lab
 * @param {string[]} groups
 * @param {Values} values
 * @returns {Command}
 */
export function commandOf(lab, groups, values) {
  const files = { ...lab.files };
  /** @type {Values} */
  const texts = {};
  /** @type {Values} */
  const words = {};
  for (const control of lab.controls) {
    const value = values[control.name];
    texts[control.name] = value.trim();
    if (control.kind === "editor" && !(control.optional && value.trim() === "")) {
      texts[control.name] = fileName(control, values);
      files[texts[control.name]] ??= value;
    }
    const chosen = control.options?.find((option) => option.value === value);
    if (chosen?.words !== undefined) words[control.name] = chosen.words;
  }

  const args = groups.flatMap((group) => {
    const rest = group.match(/^\{(\w+)\.\.\.\}$/);
    if (rest) return splitWords(values[rest[1]]);
    // A reader's own text goes in only after the group is split, so that it stays one word.
    const filled = group.replace(placeholder, (whole, name) => words[name] ?? whole);
    if ([...filled.matchAll(placeholder)].some(([, name]) => texts[name] === "")) return [];
    return filled
      .split(" ")
      .filter((word) => word !== "")
      .map((word) => word.replace(placeholder, (_, name) => texts[name]));
  });
  return { args, files };
}

/**
 * @param {Control} editor
 * @param {Values} values
 */
export function fileName(editor, values) {
  const path = editor.sourceOf && values[editor.sourceOf].match(/^\s*\.file\s+1\s+"([^"]+)"/m)?.[1];
  return path?.split(/[\\/]/).at(-1) || (editor.file ?? editor.name);
}

/**
 * Splits text at spaces, except within quotes. A quote that is not closed yet runs to the end.
 * @param {string} text
 */
function splitWords(text) {
  const quoted = /'([^']*)'?|"([^"]*)"?/g;
  return (text.match(/(?:'[^']*'?|"[^"]*"?|[^\s'"])+/g) ?? []).map((word) => word.replace(quoted, "$1$2"));
}

/**
 * Writes a command for a POSIX shell.
 * @param {string[]} args
 */
export function commandLine(args) {
  const quote = (/** @type {string} */ word) => (/^[\w.,:=/@+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
  return ["hopsim", ...args.map(quote)].join(" ");
}
