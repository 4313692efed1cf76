import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hopsim, open, scratch } from "../internal/browsertest/browser.js";

/**
 * @param {import("node:test").TestContext} t
 * @param {string} example
 * @param {string[]} sets
 */
function report(t, example, ...sets) {
  hopsim("run", example, ...sets.flatMap((set) => ["--set", set]), "--html", "steps.html");
  return open(t, pathToFileURL(join(scratch, "steps.html")).href);
}

test("a box lands piece by piece, in the pattern of its swizzle", async (t) => {
  const page = await report(t, "copy", "tensor={dtype: f16, shape: [64,64]}", "tile=[64,64]", "swizzle=128B", "stages=1");
  const seen = new Set();
  await page.getByLabel("Step", { exact: true }).press("Home");
  for (let step = 0; step < 10; step++) {
    const due = await page.locator(".step-barrier .counts").first().innerText();
    seen.add(`${await page.locator(".blocks text").count()} chunks; ${due}`);
    await page.keyboard.press("ArrowRight");
  }
  assert.deepEqual(
    [...seen],
    [
      "0 chunks; 1 arrival, 0 B due",
      "0 chunks; 0 arrivals, 8,192 B due",
      "128 chunks; 0 arrivals, 6,144 B due",
      "256 chunks; 0 arrivals, 4,096 B due",
      "384 chunks; 0 arrivals, 2,048 B due",
      "512 chunks; 1 arrival, 0 B due",
    ],
  );
  const pattern = Array.from({ length: 512 }, (_, i) => String((i % 8) ^ ((i >> 3) % 8)));
  assert.deepEqual(await page.locator(".blocks text").allTextContents(), pattern);
});

test("a multicast reaches the ranks of its mask and no other", async (t) => {
  const page = await report(t, "broadcast-mask", "tensor.shape=[64,64]");
  assert.equal(await page.locator(".fan-out").getAttribute("aria-label"), "Multicast with mask 0b1011, issued by rank 0, to ranks 0, 1, 3");
  const labels = await page.locator(".blocks").evaluateAll((all) => all.map((blocks) => blocks.ariaLabel));
  const [half, none] = ["stage[0]: 256 chunks written, 256 awaiting a copy", "stage[0]: 0 chunks written, 0 awaiting a copy"];
  assert.deepEqual(labels, [half, half, none, half]);
});

test("a hang opens on the barrier that is stuck, and Play starts again", async (t) => {
  const page = await report(t, "broken-hang");
  assert.match(await page.locator(".step-barrier.error").innerText(), /^full\[0\]\sphase 0\s0 arrivals, 8,192 B due\swarp 1 waits$/);
  await page.getByRole("button", { name: "Play" }).click();
  await page.locator(".stepper output", { hasText: "step 2 of" }).waitFor();
  assert.equal(await page.locator(".step-barrier.error").count(), 0);
});
