// Drives the HTML report in Chromium. .ci/steps/60-command makes the pages in the folder $PAGES.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";

// Unlike `import`, `require` looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(() => browser.close());

/** A test of one page, which must neither log an error nor fetch anything. */
function onPage(file, title, check, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    const url = `file://${process.env.PAGES}/${file}.html`;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url() === url || faults.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(faults, []);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|null/);
    await page.close();
  });
}

const frame = (page, name) => page.locator(".frame", { hasText: new RegExp(`^${name}`) }).first();
const labels = (page) => page.locator("#rows .label").allTextContents();

async function shareOfGraph(page, name) {
  return (await frame(page, name).boundingBox()).width / (await page.locator("#flame").boundingBox()).width;
}

onPage("router", "the switch moves the time from the wait to the kernel", async (page) => {
  const onHost = await shareOfGraph(page, "backtrace");
  await page.click("#device");
  assert.equal(await page.getAttribute("#device", "aria-pressed"), "true");
  assert.equal((await labels(page))[0], "kernel");
  assert.ok((await shareOfGraph(page, "kernel")) > 0.5);
  assert.ok((await shareOfGraph(page, "backtrace")) < onHost);
});

onPage("router", "the labels with the most self time are plotted, not their callers", async (page) => {
  await page.click("#rows th:has-text('Self') button");
  const plotted = await page.locator(".name:not(.wall) b").allTextContents();
  assert.deepEqual(plotted, (await labels(page)).slice(0, 4));
});

onPage("ranks", "a frame zooms in, and the top one zooms out", async (page) => {
  const before = await shareOfGraph(page, "tree");
  await frame(page, "tree").click();
  assert.ok((await shareOfGraph(page, "tree")) > 0.99);
  assert.equal(await page.textContent(".chosen b"), "tree");
  await frame(page, "all spans").click();
  assert.equal(await shareOfGraph(page, "tree"), before);
});

onPage("ranks", "the table sorts, searches and plots", async (page) => {
  const alphabetical = (await labels(page)).sort();
  await page.click("#rows th:has-text('Label') button");
  assert.deepEqual(await labels(page), alphabetical);
  await page.click("#rows th:has-text('Label') button");
  assert.deepEqual(await labels(page), alphabetical.reverse());

  await page.fill("#search", "LAYER[2");
  assert.deepEqual(await labels(page), ["layer[2]"]);
  await page.click("#rows .label");
  const strip = page.locator(".strip", { has: page.locator(".chosen") });
  assert.equal(await strip.locator(".curve").count(), 1);
  assert.ok((await strip.locator(".bar").count()) > 0);
});

onPage("ranks", "the straggler is named, and there is no device to switch to", async (page) => {
  assert.match(await page.textContent("#straggler"), /^Straggler: rank 2 on .* in stencil/);
  assert.ok(await page.isDisabled("#device"));
});

onPage("awkward", "a stall is marked with its iteration", async (page) => {
  assert.equal(await page.locator(".outlier").count(), 1);
  await page.hover(".outlier");
  assert.equal(await page.textContent("#tip"), "Outlier: iteration 5\n9.00us");
});

onPage("awkward", "labels stay text", async (page) => {
  assert.ok((await labels(page)).includes("</script><img src=x onerror=console.log(1)>"));
  assert.equal(await page.locator("img").count(), 0);
});

onPage("sample", "partial totals, verdicts, events and warnings show, for each profiler", async (page) => {
  assert.match(await page.innerText("#rows tr:has-text('layer[3]')"), /~3\.00us\s+≥6\.00us.*queued/s);
  assert.match(await page.innerText("#rows tr:has-text('layer[3]')"), /≥[\d.]+%/);
  assert.equal(await page.getAttribute("#device", "aria-pressed"), "true");
  assert.match(await page.innerText("#legend"), /any wait for another stream/);
  assert.match(await page.innerText("#events"), /loss\s+2.*Infinity/s);
  assert.match(await page.innerText("#warnings"), /lack 2 iterations/);
});

onPage("awkward", "another profiler has other rows", async (page) => {
  await page.selectOption("#profiler", "eval");
  assert.deepEqual(await labels(page), ["score"]);
});

onPage("empty", "a run without spans says so", async (page) => {
  assert.match(await page.innerText("#flame"), /No span has a host time/);
});

onPage("router", "it fits a phone, in the dark", async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(17, 20, 24)");
}, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
