import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { hopsim, open, root, scratch, viewports } from "../../../../internal/browsertest/browser.js";
import { commandOf } from "./web/command.js";

/** @import { Page } from "playwright-core" */

// The scratch folder is in no clone, so this finds the source as an installed hopsim does.
const folder = join(scratch, "course", "week 3");
hopsim("playground", folder);

// A host that only serves files, and knows the types of few.
const types = new Map(
  Object.entries({ ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".txt": "text/plain", ".svg": "image/svg+xml" }),
);
const host = createServer(async (request, response) => {
  const path = decodeURIComponent(request.url ?? "").replace(/\/$/, "/index.html");
  const content = await readFile(join(scratch, path)).catch(() => null);
  response.writeHead(content ? 200 : 404, { "Content-Type": types.get(extname(path)) ?? "application/octet-stream" }).end(content);
}).listen(0, "127.0.0.1");
await once(host, "listening");
after(() => host.close());
const site = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (host.address()).port}/course/week%203/`;

/** @type {import("./web/types.js").Lab[]} */
const labs = JSON.parse(readFileSync(join(folder, "index.html"), "utf8").match(/id="labs">(.*?)<\/script>/)?.[1] ?? "");

/** @param {Page} page */
const shown = (page) => page.locator("article:visible");

/**
 * Waits until the page shows some text in its answer, and has nothing more to do.
 * @param {Page} page
 * @param {string | RegExp} text
 */
async function answered(page, text = "") {
  await shown(page).and(page.locator(":has([data-work=idle]):not(:has(.unseen))")).filter({ hasText: text }).waitFor();
}

/**
 * @param {Page} page
 * @param {string} hash
 */
async function go(page, hash) {
  await page.goto(site + hash);
  await page.locator(`#page-${hash.slice(1).split("?")[0]}:visible`).waitFor();
  await answered(page);
}

test("the engine is under 7 MB, and the site has the licences of what is in it", () => {
  assert.ok(statSync(join(folder, "engine.bin")).size < 7e6);
  assert.match(readFileSync(join(folder, "licences.txt"), "utf8"), /==== github.com\/spf13\/pflag\n\nCopyright/);
});

test("a lesson can be read before the engine comes, and with no script at all", async (t) => {
  const page = await open(t, site + "licences.txt");
  await page.context().route("**/engine.bin", () => {});
  await page.goto(site + "#padding");
  await shown(page).getByText("Loading the simulator").waitFor();
  assert.ok(await page.getByText("Shared memory has 32 banks").isVisible());
  assert.ok(await shown(page).getByAltText("all 32 lanes are in one bank").isVisible());

  const plain = await open(t, pathToFileURL(join(folder, "index.html")).href, { javaScriptEnabled: false });
  assert.equal(await plain.locator("article:visible").count(), 11);
  await plain.getByRole("link", { name: "Halos", exact: true }).first().click();
  assert.ok(((await plain.getByRole("heading", { name: "Halos" }).boundingBox())?.y ?? Infinity) < 200);
});

test("each lab, at both ends of each control, prints what the native hopsim prints", async (t) => {
  const page = await open(t, site);
  for (const lab of labs) {
    const first = Object.fromEntries(lab.controls.map((control) => [control.name, control.value]));
    const changes = lab.controls.flatMap(({ name, options }) =>
      options ? [options[0], options[options.length - 1]].map(({ value }) => ({ [name]: value })) : [],
    );
    for (const change of [{}, ...changes]) {
      const { args, files } = commandOf(lab, lab.command, { ...first, ...change });
      for (const [name, text] of Object.entries(files)) writeFileSync(join(scratch, name), text);
      const native = hopsim(...args);
      await go(page, `#${lab.id}?${new URLSearchParams({ ...change, view: "text-report" })}`);
      const printed = `${await shown(page).locator(".outcome .verdict").textContent()} ${await shown(page).locator(".report").textContent()}`;
      assert.deepEqual(printed.trim().split(/\s+/), native.trim().split(/\s+/), args.join(" "));
    }
  }
});

for (const [i, viewport] of viewports.entries()) {
  test(`every lab is drawn, and fits ${viewport.width} pixels`, async (t) => {
    const page = await open(t, site, { viewport, colorScheme: i === 1 ? "dark" : "light" });
    for (const lab of labs) {
      await go(page, "#" + lab.id);
      // The descriptor is invalid at first, and has no picture. The narrowest window gets every view, and the others the first.
      const views = lab.views.filter(({ show }) => show && lab.id !== "descriptor");
      for (const view of viewport.width < 400 ? views : views.slice(0, 1)) {
        await shown(page).getByRole("button", { name: view.label, exact: true }).click();
        await answered(page);
        await shown(page).locator("iframe").scrollIntoViewIfNeeded();
        const frame = shown(page).frameLocator("iframe");
        await frame.locator("main section").first().waitFor();
        for (const html of [page.locator("html"), frame.locator("html")]) {
          assert.ok(await html.evaluate((element) => element.scrollWidth <= element.clientWidth), `${lab.id}: ${view.label}`);
        }
      }
    }
  });
}

test("the keyboard changes the pad, and the picture, the numbers and the address follow", async (t) => {
  const page = await open(t, site + "#padding");
  await answered(page, "15,872 bank conflicts");
  const slider = page.getByLabel("Floats of padding");
  for (let tabs = 0; !(await slider.evaluate((element) => element === document.activeElement)); tabs++) {
    assert.ok(tabs < 30);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  // Rows of 34 floats make each of the 512 reads of a column 2-way.
  await shown(page)
    .locator(".lines", { hasText: /shared +512 bank conflicts/ })
    .waitFor();
  await answered(page);
  await shown(page).frameLocator("iframe").getByText("takes 2 wavefronts instead of 1").waitFor();
  await page.waitForURL(site + "#padding?pad=2");
});

test("the picture follows a control even when its top is scrolled out of sight", async (t) => {
  const page = await open(t, site + "#padding", { viewport: viewports[2] });
  await answered(page);
  await shown(page)
    .locator("iframe")
    .evaluate((frame) => scrollBy(0, frame.getBoundingClientRect().top + 100));
  await page.getByLabel("Floats of padding").fill("1");
  await answered(page, "no bank conflicts");
  assert.ok(((await shown(page).locator("iframe").boundingBox())?.y ?? 0) < 0);
  await shown(page).frameLocator("iframe").getByText("No bank conflicts").first().waitFor();
});

test("a link has the mask and the step", async (t) => {
  const page = await open(t, site + "#multicast");
  await answered(page);
  await shown(page).getByLabel("2", { exact: true }).uncheck();
  await shown(page).locator(".lines", { hasText: "saved 128 KiB" }).waitFor();
  await answered(page);
  await shown(page).frameLocator("iframe").getByRole("button", { name: "First step" }).click();
  await page.waitForURL(site + "#multicast?mask=0b1011&step=1");

  const other = await open(t, page.url());
  await shown(other).frameLocator("iframe").getByText("step 1 of").waitFor();
  assert.equal(await shown(other).getByLabel("2", { exact: true }).isChecked(), false);
});

test("a mistake is shown at its line, and nothing typed is lost", async (t) => {
  const page = await open(t, site + "#spec", { viewport: viewports[2] });
  const editor = shown(page).getByLabel("Spec", { exact: true });
  const typed = "kind: copy\ntensr: {shape: [64]}\n";
  await editor.fill(typed);
  await shown(page).locator(".control + .mistake", { hasText: 'unknown key "tensr"; did you mean tensor?' }).waitFor();
  await page.getByRole("button", { name: "Go to line 2" }).click();
  assert.equal(await editor.evaluate((/** @type {HTMLTextAreaElement} */ e) => e.selectionStart), typed.indexOf("tensr"));

  await page.getByRole("link", { name: "Layout" }).click();
  await page.reload();
  await page.getByRole("link", { name: "Spec", exact: true }).click();
  assert.equal(await editor.inputValue(), typed);
  await shown(page).getByRole("button", { name: "Load example" }).click();
  await answered(page, "OK: output is right");
  await page.goBack();
  await shown(page).getByText("did you mean tensor?").waitFor();
  assert.equal(await editor.inputValue(), typed);
});

test("pasted PTX gets a drafted launch, and goes whole into a link", async (t) => {
  const page = await open(t, site + "#ptx");
  const ptx = readFileSync(join(root, "examples", "cuda", "histogram.ptx"), "utf8") + "// größe 大\n";
  await shown(page).getByLabel("PTX", { exact: true }).fill(ptx);
  assert.equal(await shown(page).getByLabel("Its source").inputValue(), "", "the example's source is not this kernel's");
  await page.getByRole("button", { name: "Draft the launch" }).click();
  await page.waitForFunction(() => /** @type {HTMLTextAreaElement} */ (document.getElementById("ptx-launch")).value.includes("fill in"));
  await answered(page, "histogram");
  await page.getByRole("button", { name: "Copy link" }).click();
  await page.locator("#notice", { hasText: "opens this page" }).waitFor();

  const other = await open(t, page.url());
  await answered(other, "histogram");
  assert.equal(await shown(other).getByLabel("PTX", { exact: true }).inputValue(), ptx);
  await other.goto(page.url().slice(0, -40));
  await other.getByText("This link is damaged or cut short").waitFor();
  assert.equal(await shown(other).getByLabel("PTX", { exact: true }).inputValue(), ptx);
});

test("a mistake in the PTX is shown at the PTX's line", async (t) => {
  const ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() {\n  ret r1;\n}";
  const page = await open(t, `${site}#ptx?${new URLSearchParams({ ptx })}`);
  await answered(page);
  assert.match(await shown(page).locator(".mistake pre").innerText(), /^kernel\.ptx:5:\d+: [^\n]+$/);
  assert.equal(await shown(page).locator("[aria-invalid=true]").getAttribute("name"), "ptx");
});

test("a long run shows its progress and can be stopped", async (t) => {
  const spec = "kind: copy\ntensor: {shape: [8192, 8192]}";
  const page = await open(t, `${site}#spec?${new URLSearchParams({ spec })}`);
  await shown(page).locator(".work:has-text('Simulating') progress[value]").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await shown(page).getByText("Stopped").waitFor();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await shown(page).locator(".work:has-text('Simulating') progress[value]").waitFor();
  await shown(page).getByLabel("Spec", { exact: true }).fill(spec.replaceAll("8192", "64"));
  await answered(page, "OK: output is right");
});

test("text from a link stays text", async (t) => {
  const hostile = `</script></textarea><img src=x onerror="throw 1">`;
  const page = await open(t, site);
  await go(page, `#spec?${new URLSearchParams({ spec: `'${hostile}': 1`, view: hostile, step: hostile, constructor: hostile })}`);
  assert.ok((await shown(page).locator(".mistake").innerText()).includes("<img src=x"));
  await go(page, `#index?${new URLSearchParams({ flags: hostile, type: hostile })}`);
  assert.ok((await shown(page).locator(".command").innerText()).includes("</textarea><img"));
  await go(page, `#multicast?${new URLSearchParams({ mask: hostile, multicast: hostile })}`);
  await answered(page, "OK: output is right");
  await go(page, `#ptx?${new URLSearchParams({ source: `${hostile}\n`.repeat(40), view: "source" })}`);
  await shown(page).frameLocator("iframe").getByText(hostile).first().waitFor();
  assert.equal(await shown(page).locator("iframe").getAttribute("sandbox"), "allow-scripts");
  assert.equal(await page.locator("img[src=x]").count(), 0);
});
