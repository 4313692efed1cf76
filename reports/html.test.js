import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hopsim, open, scratch } from "../internal/browsertest/browser.js";

test("a tab shows its picture, and pointing at a lane shows its bank", async (t) => {
  hopsim("run", "ptx", "--html", "ptx.html");
  const page = await open(t, pathToFileURL(join(scratch, "ptx.html")).href);
  await page.locator("#banks-0 [data-tip^='lane 5:']").scrollIntoViewIfNeeded();
  await page.waitForTimeout(100);
  await page.locator("#banks-0 [data-tip^='lane 5:']").hover();
  assert.match(await page.locator("#tip").innerText(), /^lane 5: .* bank \d+\n32-way conflict among lanes 0-31$/);
  await page.locator("[aria-controls=banks-1]").click();
  assert.ok((await page.locator("#banks-0").isHidden()) && (await page.locator("#banks-1").isVisible()));
});
