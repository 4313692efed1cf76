// The controls of the view that steps through a run. In a frame, the step goes to and from the parent as {hopsimStep}.

import { blockWidth, drawCTA, drawFanOut, middleWidth } from "./stepdraw.js";
import { stateAfter } from "./stepstate.js";

const playMilliseconds = 900;

const stepper = /** @type {HTMLElement} */ (document.querySelector(".stepper"));
const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (stepper.querySelector(selector));
const slider = /** @type {HTMLInputElement} */ (find("input"));
/** @type {import("./stepstate.js").Recording} */
const recording = JSON.parse(find("script").textContent);
const lastStep = recording.steps.length - 1;

/** @type {ReturnType<typeof setInterval> | undefined} */
let player;

/** @param {number} wanted */
function showStep(wanted) {
  const index = Math.max(0, Math.min(wanted, lastStep));
  const step = recording.steps[index];
  slider.valueAsNumber = index;
  slider.ariaValueText = find("output").textContent = `step ${index + 1} of ${lastStep + 1}`;
  find(".step-text p").textContent = step.text;
  find(".step-text small").textContent = step.place;
  find(".step-ctas").replaceChildren(...stateAfter(recording, index).map((state, rank) => drawCTA(recording, step, state, rank)));
  if (recording.ctas.length > 1) drawFanOut(find(".fan-out"), recording, index);
}

/** @param {number} wanted */
function moveTo(wanted) {
  showStep(wanted);
  if (parent !== window) parent.postMessage({ hopsimStep: slider.valueAsNumber + 1 }, "*");
}

function pause() {
  clearInterval(player);
  player = undefined;
  find("[data-move=play]").textContent = "Play";
}

function play() {
  moveTo(slider.valueAsNumber === lastStep ? 0 : slider.valueAsNumber + 1);
  find("[data-move=play]").textContent = "Pause";
  player = setInterval(() => {
    moveTo(slider.valueAsNumber + 1);
    if (slider.valueAsNumber === lastStep) pause();
  }, playMilliseconds);
}

stepper.addEventListener("click", ({ target }) => {
  const move = /** @type {Element} */ (target).getAttribute("data-move");
  if (!move) return;
  if (move === "play" && player === undefined) return play();
  pause();
  if (move !== "play") moveTo(move === "first" ? 0 : slider.valueAsNumber + (move === "next" ? 1 : -1));
});
slider.addEventListener("input", () => {
  pause();
  moveTo(slider.valueAsNumber);
});
addEventListener("message", ({ source, data }) => source === parent && Number.isInteger(data.hopsimStep) && showStep(data.hopsimStep - 1));

slider.max = String(lastStep);
stepper.classList.toggle("cluster", recording.ctas.length > 1);
stepper.classList.toggle("small", blockWidth(recording) >= middleWidth);
stepper.style.setProperty("--block", `${blockWidth(recording)}px`);
find(".step-key").hidden = recording.buffers === null;
showStep(recording.opening);
