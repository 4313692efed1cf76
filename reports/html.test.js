// The pages of `run` and `compare` in Chromium. Tests of what they say, as opposed to how they behave, are in Go.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { hopsim, open, scratch, viewports } from "../internal/browsertest/browser.js";

/** @import { Locator, Page } from "playwright-core" */

/**
 * Returns the address of the page that a command writes.
 * @param {string} command
 */
function report(command) {
  const path = join(scratch, command.replace(/\W+/g, "-") + ".html");
  if (!existsSync(path)) hopsim(...command.split(" "), "--html", path);
  return pathToFileURL(path).href;
}

const conflicts = "run ptx";
const lostWarp = "run ptx-gemm --set args.4=3";
const surplus = "run ptx-multicast --set args.2=2";
const comparison = "compare ptx-ring --set-b args.4=2";

/** @param {Locator} element */
async function boxOf(element) {
  const box = await element.boundingBox();
  assert.ok(box, `${element} is not shown`);
  return box;
}

/**
 * Scrolls to an element, and waits for the scroll's event, which would hide a tip.
 * @param {Locator} element
 */
const scrollTo = (element) =>
  element.evaluate(async (e) => {
    e.scrollIntoView({ block: "center" });
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  });

/** @param {Page} page */
const tipOf = async (page) => ((await page.locator("#tip").isVisible()) ? page.locator("#tip").innerText() : "");

/** @type {(page: Page, ...keys: string[]) => Promise<void>} */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** @type {(page: Page, chart?: string) => Promise<number[]>} */
async function cyclesShown(page, chart = "#timeline") {
  const text = await page.locator(chart + " output").innerText();
  return [...text.replaceAll(",", "").matchAll(/\d+/g)].map(Number).slice(0, 2);
}

/**
 * Gives the place of a cycle in a row of the timeline.
 * @type {(page: Page, row: string, cycle: number) => Promise<[number, number]>}
 */
async function placeOf(page, row, cycle) {
  const name = page.locator("#timeline .names").getByText(row, { exact: true });
  await scrollTo(name);
  const [area, label, [from, to]] = [await boxOf(page.locator("#timeline .area")), await boxOf(name), await cyclesShown(page)];
  return [area.x + (area.width * (cycle - from)) / (to - from), label.y + label.height / 2];
}

/** Runs in the page, and lists the text that is too small, too faint, broken within a word, or out of reach. */
function unreadableText() {
  /** @param {string} colour */
  const luminance = (colour) => {
    const parts = (colour.match(/[\d.]+/g) ?? []).map((n) => Number(n) / (colour.startsWith("color(") ? 1 : 255));
    const [r, g, b] = parts.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  /** @type {(e: Element) => string} */
  const backdrop = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" && e.parentElement ? backdrop(e.parentElement) : colour;
  };
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const [holder, text] = [node.parentElement, node.textContent ?? ""];
    if (!holder?.checkVisibility() || !text.trim()) continue;
    const style = getComputedStyle(holder);
    const [dark, light] = [luminance(style.color), luminance(backdrop(holder))].sort((a, b) => a - b);
    if (parseFloat(style.fontSize) < 12) faults.push("small: " + text);
    // WCAG 2's least contrast for ordinary text.
    if ((light + 0.05) / (dark + 0.05) < 4.5) faults.push("faint: " + text);
    for (const word of text.matchAll(/\w+(\[\d+\])?/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((line) => line.top)).size > 1) faults.push("broken: " + word[0]);
    }
  }
  return faults;
}

for (const viewport of viewports) {
  test(`at ${viewport.width} px, all text can be read in both themes`, async (t) => {
    for (const command of [conflicts, lostWarp, "run broken-tx-mismatch", comparison]) {
      const page = await open(t, report(command), { viewport });
      const papers = new Set();
      for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
        await page.emulateMedia({ colorScheme });
        assert.deepEqual(await page.evaluate(unreadableText), [], `${command}, ${colorScheme}`);
        papers.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
      }
      assert.equal(papers.size, 2);
    }
  });

  test(`at ${viewport.width} px, the first screen has the problem and its fix, and a link shows the source`, async (t) => {
    for (const [command, problem, line] of /** @type {const} */ ([
      [conflicts, /32-way bank conflict/, "tile[threadIdx.x]"],
      [lostWarp, /needs warps 8-11/, "asm volatile(WGMMA"],
      [surplus, /a surplus of 3072/, "arrive_expect"],
    ])) {
      const page = await open(t, report(command), { viewport });
      const card = page.locator(".card").first();
      assert.match(await card.innerText(), problem);
      const fix = await boxOf(card.locator(".message + .fix"));
      assert.ok(fix.y + fix.height <= viewport.height, command);

      await card.locator(".place a").first().click();
      const source = page.locator("tr:target .text");
      assert.ok((await source.innerText()).includes(line));
      const { x, y, width, height } = await boxOf(source);
      assert.ok(x >= 0 && x + width <= viewport.width && width > viewport.width / 2 && y > 42 && y + height < viewport.height, command);
    }
  });
}

test("on a phone, a wide table scrolls and keeps the names of its rows in view", async (t) => {
  const page = await open(t, report(lostWarp), { viewport: viewports[2] });
  await page.locator("#ledger .scroll").evaluate((e) => e.scrollTo(e.scrollWidth, 0));
  for (const cell of ["th:last-child", "tbody tr:first-child td:first-child"]) {
    const { x, width } = await boxOf(page.locator("#ledger " + cell));
    assert.ok(x >= 0 && x + width <= 390, cell);
  }
});

test("a tab shows its picture, and pointing at a lane shows its bank", async (t) => {
  const page = await open(t, report(conflicts));
  const lane = page.locator("#banks-0 [data-tip^='lane 5:']");
  await scrollTo(lane);
  await lane.hover();
  assert.match(await tipOf(page), /^lane 5: .* bank \d+\n32-way conflict among lanes 0-31$/);
  await page.getByRole("button", { name: "line 7" }).click();
  assert.ok((await page.locator("#banks-0").isHidden()) && (await page.locator("#banks-1").isVisible()));
  await page.getByRole("link", { name: "Show the lanes and banks" }).click();
  assert.ok(await page.locator("#banks-0").isVisible());
});

// PTX ISA, "Swizzling Modes": the 128-byte swizzle puts chunk 1 of row 3 at chunk 1 xor 3, which is banks 8 to 11.
test("pointing at a swizzled chunk marks its twin", async (t) => {
  const page = await open(t, report(lostWarp));
  const chunk = page.locator("#swizzle [data-tip^='row 3, chunk 1']").first();
  await scrollTo(chunk);
  await chunk.hover();
  assert.match(await tipOf(page), /banks 4-7$/);
  assert.match((await page.locator(".twin").getAttribute("data-tip")) ?? "", /^row 3, chunk 1\n.* banks 8-11$/);
  assert.notEqual(await page.locator(".twin").evaluate((e) => getComputedStyle(e).outlineStyle), "none");
});

test("the Tab key reaches a tip in the source and in every chart, and each has a name", async (t) => {
  const page = await open(t, report("run ptx-gemm"));
  const reached = new Set();
  for (let stops = 0; !reached.has("resources"); stops++) {
    assert.ok(stops < 150, "too many stops before the last chart");
    await press(page, "Tab");
    const [section, tipShows] = await page.evaluate(() => {
      const { top, bottom, height } = document.getElementById("tip")?.getBoundingClientRect() ?? new DOMRect();
      return [document.activeElement?.closest("section")?.id, height > 0 && top >= 0 && bottom <= innerHeight];
    });
    if (tipShows) reached.add(section);
  }
  const charts = ["banks", "swizzle", "box", "timeline", "barriers", "multicast", "bytes", "roofline", "resources"];
  assert.deepEqual([...reached], ["source", ...charts]);
  for (const chart of charts) assert.match(await page.locator("#" + chart).ariaSnapshot(), /- '?(group|application) "\w+/, chart);
  assert.doesNotMatch(await page.locator("main").ariaSnapshot(), /- (img|button|combobox|slider|region|link)(:|$)/m);
});

test("the arrow keys move among a chart's marks, and Escape hides the tip", async (t) => {
  const page = await open(t, report(lostWarp));
  await press(page, "Tab");
  await page.locator("#swizzle .mark[tabindex='0']").last().focus();
  await press(page, "ArrowDown", "ArrowRight");
  assert.match(await tipOf(page), /^row 1, chunk 0\n.* banks 4-7$/);
  assert.equal(await page.locator(".twin").count(), 1);
  await press(page, "Escape");
  assert.equal(await tipOf(page), "");
});

test("the timeline opens on the CTA, barrier and phase of the first finding", async (t) => {
  const page = await open(t, report(surplus));
  const [, cta] = /phase 0 of full in (CTA \d+ \(.*?\))/.exec(await page.locator(".message").first().innerText()) ?? [];
  assert.doesNotMatch(cta, /cluster 0/, "the cluster that is recorded by default would prove nothing");
  const chosen = () => page.locator("#timeline option:checked").innerText();
  assert.equal(await chosen(), cta);
  assert.equal(await page.locator("#timeline .named").innerText(), "full");

  await page.locator("#timeline select").selectOption({ index: 2 });
  assert.notEqual(await chosen(), cta);
  await page.getByRole("link", { name: "Show in the timeline" }).first().focus();
  await press(page, "Enter", "Tab", "Tab", "Tab", "Tab", "Tab");
  assert.equal(await chosen(), cta);
  assert.match(await tipOf(page), /^full: phase 0/);
});

test("a running piece has its own cycles, and a click on a piece goes to its line and back", async (t) => {
  const page = await open(t, report(lostWarp));
  await page.mouse.move(...(await placeOf(page, "warp 4", 2000)));
  const [, woke] = /^warp 4: asleep on full\[0\]\ncycles [\d,]+ to ([\d,]+) .*\ngemm.cu:69: wait/.exec(await tipOf(page)) ?? [];
  await page.locator("#timeline .area").focus();
  for (let steps = 0; !/running/.test(await tipOf(page)); steps++) {
    assert.ok(steps < 5);
    await press(page, "ArrowRight");
  }
  const [start, end] = (/cycles ([\d,]+) to ([\d,]+)/.exec(await tipOf(page)) ?? []).slice(1).map((n) => Number(n.replace(",", "")));
  assert.ok(start >= Number(woke.replace(",", "")) && end - start < 500, await tipOf(page));

  await page.mouse.click(...(await placeOf(page, "warp 0", 4000)));
  assert.equal(await page.locator("tr:target .number").innerText(), "54");
  await page.goBack();
  await page.waitForFunction(() => Math.abs(document.getElementById("timeline")?.getBoundingClientRect().top ?? NaN) < innerHeight);
});

test("the timeline zooms and moves by button, wheel, drag and key, and the barrier counts follow", async (t) => {
  const page = await open(t, report(lostWarp));
  const all = await cyclesShown(page);
  const length = async () => (await cyclesShown(page)).reduce((from, to) => to - from);
  await page.locator("#timeline").getByRole("button", { name: "Zoom in" }).click();
  assert.ok(Math.abs((await length()) - all[1] / 2) <= 1);
  await page.locator("#timeline").getByRole("button", { name: "All" }).click();
  assert.deepEqual(await cyclesShown(page), all);

  const [x, y] = await placeOf(page, "warp 4", 2000);
  await page.mouse.move(x, y);
  await page.keyboard.down("Control");
  for (let turns = 0; turns < 4; turns++) await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await page.waitForFunction((text) => !document.querySelector("#timeline output")?.textContent?.startsWith(text), "cycles 0 ");
  assert.ok(Math.abs((await placeOf(page, "warp 4", 2000))[0] - x) < 3, "the cycle under the pointer stays there");

  const [before] = await cyclesShown(page);
  await page.mouse.down();
  await page.mouse.move(x - 200, y, { steps: 2 });
  await page.mouse.up();
  assert.ok(Math.abs((await placeOf(page, "warp 4", 2000))[0] - (x - 200)) < 3 && (await cyclesShown(page))[0] > before);
  assert.equal(new URL(page.url()).hash, "", "a drag is no click");
  assert.deepEqual(await cyclesShown(page, "#barriers"), await cyclesShown(page));

  await press(page, "0", "+", "+", "-");
  assert.ok(Math.abs((await length()) - all[1] / 2) <= 1);
  await press(page, "End");
  assert.match(await page.locator("#timeline .spoken").innerText(), /never ends/);
  await press(page, "Enter");
  assert.match(await page.locator("tr:focus").innerText(), /WGMMA|wait\(/);
});

test("the canvas has the colours of the legend, in either theme", async (t) => {
  const page = await open(t, report(lostWarp));
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    for (const [row, cycle, key] of /** @type {const} */ ([
      ["warp 4", 1200, "asleep"],
      ["empty[0]", 1200, "never completed"],
      ["warp 0", 2000, "never woken"],
    ])) {
      const swatch = page.locator("#timeline .legend li", { hasText: key }).locator("i");
      const [x, y] = await placeOf(page, row, cycle);
      const painted = await page.locator("#timeline canvas").evaluate(
        (/** @type {HTMLCanvasElement} */ canvas, [x, y]) => {
          const box = canvas.getBoundingClientRect();
          return `rgb(${canvas
            .getContext("2d")
            ?.getImageData(x - box.x, y - box.y, 1, 1)
            .data.slice(0, 3)
            .join(", ")})`;
        },
        [x, y],
      );
      assert.equal(painted, await swatch.evaluate((e) => getComputedStyle(e).backgroundColor), `${key}, ${colorScheme}`);
    }
  }
});

test("by touch, a first tap shows a piece's tip and a second goes to its line", async (t) => {
  const page = await open(t, report(lostWarp), { viewport: viewports[2], hasTouch: true });
  const place = await placeOf(page, "warp 0", 4000);
  await page.touchscreen.tap(...place);
  assert.match(await tipOf(page), /^warp 0: asleep on empty\[0\]/);
  assert.equal(new URL(page.url()).hash, "");
  await page.touchscreen.tap(...place);
  assert.equal(await page.locator("tr:target .number").innerText(), "54");
});

test("in a sandboxed frame, the page tells its height and its links stay within it", async (t) => {
  writeFileSync(join(scratch, "host.html"), "<!DOCTYPE html><iframe sandbox='allow-scripts' width='600' height='400'></iframe>");
  const page = await open(t, pathToFileURL(join(scratch, "host.html")).href);
  const height = await page.locator("iframe").evaluate(
    (frame, html) => {
      frame.setAttribute("srcdoc", html);
      return new Promise((told) => addEventListener("message", (event) => told(event.data.hopsimHeight)));
    },
    readFileSync(new URL(report(conflicts)), "utf8"),
  );
  assert.ok(Number(height) > 2000);
  const frame = page.frameLocator("iframe");
  await frame.locator(".place a").first().click();
  assert.equal(await frame.locator("tr:target .number").innerText(), "11");
});

test("a user's text stays text, in links, tips and the timeline", async (t) => {
  const file = `javascript:<u onclick='x'>&amp;#.cu`;
  const markup = `</script><u>"'&lt;<!--`;
  writeFileSync(join(scratch, file), hopsim("examples", "cuda/ring.cu").replaceAll(/^ */gm, markup));
  writeFileSync(join(scratch, "marked.ptx"), hopsim("examples", "cuda/ring.ptx").replace('"ring.cu"', `"${file}"`));
  const page = await open(t, report("run ptx-ring --set ptx=marked.ptx --set args.4=1"));
  assert.equal(await page.locator(".place a").first().innerText(), file + ":34");
  await page.mouse.move(...(await placeOf(page, "warp 0", 2000)));
  assert.ok((await tipOf(page)).includes(`${file}:34: ${markup}wait(`));
  await page.mouse.down();
  await page.mouse.up();
  assert.ok((await page.locator("tr:target .text").innerText()).startsWith(markup));
  assert.equal(await page.locator("u").count(), 0);
  for (const link of await page.locator("[href]").all()) assert.match((await link.getAttribute("href")) ?? "", /^#[a-z]+(-\d+)?$/);
});
