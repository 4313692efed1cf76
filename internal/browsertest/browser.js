// What the browser tests share: a scratch folder, a hopsim binary, and pages in Chromium. `npm test` runs every *.test.js.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

/** The repository's root. */
export const root = join(import.meta.dirname, "..", "..");

/** A folder that is removed when the file's tests end. */
export const scratch = mkdtempSync(join(tmpdir(), "hopsim-browser-"));

/** The windows that every page must fit: a small laptop, half a screen and a phone. */
export const viewports = [
  { width: 1366, height: 680 },
  { width: 720, height: 900 },
  { width: 390, height: 844 },
];

const binary = process.env.HOPSIM_TEST_BINARY ?? join(scratch, "hopsim");
if (!process.env.HOPSIM_TEST_BINARY) execFileSync("go", ["build", "-o", binary, "./cmd/hopsim"], { cwd: root });

const browser = await chromium.launch({
  executablePath: process.env.HOPSIM_TEST_CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * Runs hopsim in the scratch folder, and returns what it printed. It may report findings, but must do its job.
 * @param {string[]} args
 */
export function hopsim(...args) {
  const run = spawnSync(binary, args, { cwd: scratch, encoding: "utf8", maxBuffer: 1 << 28 });
  assert.ok(run.status === 0 || run.status === 1, `hopsim ${args.join(" ")}: ${run.error ?? run.stderr}`);
  return run.stdout;
}

/**
 * Opens a page for one test. The test fails if the page throws, logs an error or asks for anything outside its own folder.
 * Such a request is never sent.
 * @param {import("node:test").TestContext} t
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(t, url, options) {
  const context = await browser.newContext({ viewport: viewports[0], ...options });
  const folder = new URL(".", url).href;
  /** @type {string[]} */
  const problems = [];
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  context.on("weberror", (thrown) => problems.push(String(thrown.error())));
  context.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  await context.route(
    (asked) => !asked.href.startsWith(folder),
    (route) => {
      problems.push("asked for " + route.request().url());
      return route.abort();
    },
  );
  const page = await context.newPage();
  await page.goto(url);
  return page;
}
