// Runs the engine, which is cmd/hopsim/engine.go. The first message is its compiled module, and each later one a Request.

import { mount } from "./files.js";

/** @param {import("./types.js").WorkerMessage} message */
const post = (message) => postMessage(message);

/** @type {(request: string) => void} */
let serve;
let progressAt = 0;

Object.assign(globalThis, {
  hopsim: {
    /** @param {typeof serve} engine */
    ready(engine) {
      serve = engine;
      post({ ready: true });
    },
    /** @type {(done: number, total: number) => void} */
    progress(done, total) {
      if (performance.now() - progressAt < 100) return;
      progressAt = performance.now();
      post({ done, total });
    },
    /** @param {string} reply */
    reply: (reply) => post({ reply: JSON.parse(reply) }),
  },
});

const files = mount();

/** @param {WebAssembly.Module} module */
async function start(module) {
  // This script is copied from the Go toolchain when the site is written. It defines the class Go.
  const script = "./wasm_exec.js";
  await import(script);
  const go = new (Reflect.get(globalThis, "Go"))();
  await go.run(await WebAssembly.instantiate(module, go.importObject));
  throw new Error(files.printed().split("\n")[0]);
}

addEventListener("message", ({ data }) => {
  if (data instanceof WebAssembly.Module) {
    start(data).catch((error) => post({ crash: error.message }));
  } else {
    files.replace(data.files);
    serve(JSON.stringify({ ...data, files: undefined }));
  }
});
