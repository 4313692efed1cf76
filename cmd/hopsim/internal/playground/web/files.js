// The file system that the engine sees: one folder of files that can only be read. Go for js/wasm reaches files through
// the global objects fs, process and path, which have the form of Node's modules.

/** @typedef {(error: Error | null, result?: unknown) => void} Callback */

/** @param {string} code */
const failure = (code) => Object.assign(new Error(code), { code });

/** @param {Uint8Array} content */
function status(content) {
  const unused = { dev: 0, ino: 0, nlink: 1, uid: 0, gid: 0, rdev: 0, blksize: 0, blocks: 0, atimeMs: 0, mtimeMs: 0, ctimeMs: 0 };
  return { ...unused, mode: 0o100444, size: content.length, isDirectory: () => false };
}

/** Makes those objects. It must be called before Go's own script runs. */
export function mount() {
  /** @type {Map<string, Uint8Array>} */
  let contents = new Map();
  /** @type {Map<number, {content: Uint8Array, position: number}>} */
  const opened = new Map();
  let lastDescriptor = 2;
  let printed = "";

  /** @type {(path: string, done: Callback, use: (content: Uint8Array) => unknown) => void} */
  const find = (path, done, use) => {
    const content = contents.get(path.replace(/^\.?\//, ""));
    return content ? done(null, use(content)) : done(failure("ENOENT"));
  };
  /** @type {(path: string, done: Callback) => void} */
  const stat = (path, done) => find(path, done, status);
  /** @type {(descriptor: number, bytes: Uint8Array) => number} */
  const writeSync = (_descriptor, bytes) => {
    printed += new TextDecoder().decode(bytes);
    return bytes.length;
  };

  const calls = {
    constants: { O_WRONLY: 1, O_RDWR: 2, O_CREAT: 4, O_TRUNC: 8, O_APPEND: 16, O_EXCL: 32, O_DIRECTORY: 64 },
    stat,
    lstat: stat,
    writeSync,
    /** @type {(path: string, flags: number, mode: number, done: Callback) => void} */
    open(path, flags, _mode, done) {
      if (flags !== 0) return done(failure("EROFS"));
      find(path, done, (content) => {
        opened.set(++lastDescriptor, { content, position: 0 });
        return lastDescriptor;
      });
    },
    /** @type {(descriptor: number, done: Callback) => void} */
    fstat: (descriptor, done) => done(null, status(opened.get(descriptor)?.content ?? new Uint8Array())),
    /** @type {(descriptor: number, into: Uint8Array, offset: number, length: number, at: number | null, done: Callback) => void} */
    read(descriptor, into, offset, length, at, done) {
      const file = opened.get(descriptor);
      if (!file) return done(failure("EBADF"));
      const bytes = file.content.subarray(at ?? file.position).subarray(0, length);
      into.set(bytes, offset);
      if (at === null) file.position += bytes.length;
      done(null, bytes.length);
    },
    /** @type {(descriptor: number, done: Callback) => void} */
    close(descriptor, done) {
      opened.delete(descriptor);
      done(null);
    },
  };
  /** @param {Callback[]} args */
  const refuse = (...args) => args[args.length - 1](failure("EROFS"));

  Object.assign(globalThis, {
    fs: new Proxy(calls, { get: (known, name) => Reflect.get(known, name) ?? refuse }),
    process: { cwd: () => "/" },
  });
  return {
    /** @param {Record<string, string>} files */
    replace(files) {
      contents = new Map(Object.entries(files).map(([name, text]) => [name, new TextEncoder().encode(text)]));
    },
    /** What the Go runtime has written to standard error, which it does only when it dies. */
    printed: () => printed,
  };
}
