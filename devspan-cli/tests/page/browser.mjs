// Chromium, and ways to read a page in it. .ci/steps/60-command makes pages in the folder $PAGES.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, test } from "node:test";

// Unlike `import`, `require` looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
after(() => browser.close());

/** Another page, to come back from. */
export const ELSEWHERE = `file://${process.env.PAGES}/empty.html`;

/** A test of one page, which must neither log an error nor fetch anything. */
export function onPage(file, title, check, options = {}) {
  test(title, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    const url = `file://${process.env.PAGES}/${file}.html`;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => [url, ELSEWHERE].includes(request.url()) || faults.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(faults, []);
    assert.doesNotMatch(await page.innerText("main"), /NaN|undefined|null/);
    await page.close();
  });
}

export const frame = (page, name) => page.locator(".frame", { hasText: new RegExp(`^${name}`) }).first();
export const labels = (page) => page.locator("#rows .label").allTextContents();

export async function shareOfGraph(page, name) {
  return (await frame(page, name).boundingBox()).width / (await page.locator("#flame").boundingBox()).width;
}

/** The cells of the row that has `text`, by their headings. */
export async function cells(page, table, text) {
  const headings = await page.locator(`${table} th`).allTextContents();
  const values = await page.locator(`${table} tbody tr`, { hasText: text }).first().locator("td").allTextContents();
  return Object.fromEntries(headings.map((heading, at) => [heading, values[at]]));
}
