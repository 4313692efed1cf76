// The page's end of the worker in which hopsim runs.

/** @import { Progress, Reply, Request, WorkerMessage } from "./types.js" */
/** @typedef {{request: Request, report: (p: Progress) => void, finish: (reply: Reply | null) => void}} Job */

/** A run that is no longer wanted may go on for this long, because a new worker starts with a cold heap. */
const patienceMilliseconds = 400;

export class Engine {
  /** @type {Promise<WebAssembly.Module> | null} */
  #module = null;
  /** @type {Worker | null} */
  #worker = null;
  #ready = false;
  /** @type {Job | null} */
  #waiting = null;
  /** @type {Job | null} */
  #running = null;
  /** The command whose result the worker has. */
  #lastCommand = "";
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #impatience;

  /**
   * Runs a request in place of any earlier one. It gives null if it is stopped or replaced in its turn.
   * @param {Request} request
   * @param {(p: Progress) => void} report
   * @returns {Promise<Reply | null>}
   */
  ask(request, report) {
    this.#waiting?.finish(null);
    if (this.#running) {
      this.#running.finish(null);
      this.#running.report = () => {};
      this.#impatience ??= setTimeout(() => this.#restart(), patienceMilliseconds);
    }
    return new Promise((finish) => {
      this.#waiting = { request, report, finish };
      report({ doing: this.#ready ? "Simulating" : "Loading the simulator" });
      this.#advance();
    });
  }

  stop() {
    this.#waiting?.finish(null);
    this.#waiting = null;
    if (this.#running) this.#restart();
  }

  #restart() {
    this.#discardWorker();
    this.#advance();
  }

  #discardWorker() {
    this.#worker?.terminate();
    this.#worker = null;
    this.#ready = false;
    this.#lastCommand = "";
    this.#endJob(null);
  }

  /** @param {Reply | null} reply */
  #endJob(reply) {
    clearTimeout(this.#impatience);
    this.#impatience = undefined;
    this.#running?.finish(reply);
    this.#running = null;
  }

  #advance() {
    if (!this.#worker) this.#startWorker();
    if (!this.#ready || this.#running || !this.#waiting) return;
    const { request, report } = this.#waiting;
    const command = JSON.stringify([request.args, request.files]);
    this.#worker?.postMessage({ ...request, repeats: command === this.#lastCommand });
    this.#lastCommand = command;
    this.#running = this.#waiting;
    this.#waiting = null;
    report({ doing: "Simulating" });
  }

  #startWorker() {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    this.#worker = worker;
    worker.onmessage = ({ data }) => worker === this.#worker && this.#receive(data);
    worker.onerror = (event) => worker === this.#worker && this.#fail(`The simulator has stopped: ${event.message ?? "it did not load"}.`);
    this.#module ??= download((share) => this.#waiting?.report({ doing: "Loading the simulator", share }));
    this.#module.then(
      (module) => worker.postMessage(module),
      (error) => {
        this.#module = null;
        this.#fail(`The simulator could not be loaded: ${error.message}.`);
      },
    );
  }

  /** @param {WorkerMessage} message */
  #receive(message) {
    if ("done" in message) {
      this.#running?.report({ doing: "Simulating", share: message.total > 0 ? message.done / message.total : undefined });
    } else if ("crash" in message) {
      this.#fail(`The simulator has stopped: ${message.crash}.`);
    } else {
      this.#ready = true;
      if ("reply" in message) this.#endJob(message.reply);
      this.#advance();
    }
  }

  /**
   * Answers what was asked with a message. The next request gets a new worker.
   * @param {string} stderr
   */
  #fail(stderr) {
    const reply = { status: 2, stdout: "", stderr, page: "" };
    this.#endJob(reply);
    this.#waiting?.finish(reply);
    this.#waiting = null;
    this.#discardWorker();
  }
}

/** @param {(share: number | undefined) => void} report */
async function download(report) {
  const response = await fetch(new URL("engine.bin", import.meta.url));
  if (!response.ok || !response.body) throw new Error(`the host answers ${response.status} for engine.bin`);
  const total = Number(response.headers.get("Content-Length"));
  let loaded = 0;
  const counter = new TransformStream({
    transform(bytes, next) {
      loaded += bytes.length;
      report(total > 0 ? Math.min(loaded / total, 1) : undefined);
      next.enqueue(bytes);
    },
  });
  const wasm = response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(wasm, { headers: { "Content-Type": "application/wasm" } }));
}
