// Using the HTML report: with Back, the keyboard, a finger and a narrow window, and on awkward runs.

import assert from "node:assert/strict";

import { cells, ELSEWHERE, frame, labels, onPage, shareOfGraph } from "./browser.mjs";
import { STAGES } from "./shapes.mjs";

const NARROW = { viewport: { width: 320, height: 600 } };
const PHONE = { ...NARROW, hasTouch: true, isMobile: true };

const strip = (page, name) => page.locator("#strips .strip", { hasText: name });
const tip = async (page) => ((await page.isVisible("#tip")) ? page.textContent("#tip") : "");
const focused = (page) => page.evaluate(() => document.activeElement.textContent);

onPage("awkward", "after Back, the menu, the search and the figures agree", async (page) => {
  await page.selectOption("#profiler", "eval");
  await page.goto(ELSEWHERE);
  await page.goBack();
  assert.deepEqual([await page.inputValue("#profiler"), await labels(page)], ["eval", ["score"]]);

  await page.selectOption("#profiler", "global profiler");
  await page.fill("#search", "work");
  await page.goto(ELSEWHERE);
  await page.goBack();
  assert.deepEqual([await page.inputValue("#search"), await labels(page)], ["work", ["work"]]);
});

onPage("unfinished", "a plot says what it lacks of the unfinished iteration", async (page) => {
  assert.match(await strip(page, "request").innerText(), /96\.0ms in 7 calls.*Not plotted: 90\.0ms in 1 call of the unfinished/s);
});

onPage("endless", "a run without iterations gets a sentence, and no plots over time", async (page) => {
  assert.match(await page.innerText("#timeless"), /no iterations/);
  assert.deepEqual([await page.locator(".curve").count(), await page.locator(".bar").count()], [0, 1]);
});

onPage("awkward", "the keyboard reads points and outliers", async (page) => {
  await strip(page, "work").locator("svg").first().focus();
  const read = [];
  for (const key of ["Home", "ArrowRight", "ArrowUp", "End", "Escape"]) {
    await page.keyboard.press(key);
    read.push(await tip(page));
  }
  assert.deepEqual(read, ["Iteration 0\n1.00us", "Iteration 1\n1.00us", "Outlier: iteration 5\n9.00us", "Iteration 7\n1.00us", ""]);
});

onPage("awkward", "a finger reads points, outliers and frames", async (page) => {
  await page.tap(".outlier");
  assert.equal(await tip(page), "Outlier: iteration 5\n9.00us");
  await strip(page, "work").locator("svg").first().tap({ position: { x: 47, y: 40 } });
  assert.equal(await tip(page), "Iteration 0\n1.00us");
  await page.tap("h1");
  assert.equal(await tip(page), "");
  await frame(page, "work").tap();
  assert.match(await tip(page), /^work\ntotal 16\.0us/);
}, PHONE);

onPage("router", "going back up with Shift+Tab, the focus is never under the header", async (page) => {
  await page.locator("#slowest .label").last().focus();
  let stops = 0;
  while (!(await page.evaluate(() => document.activeElement.matches("header *")))) {
    const [top, header] = await page.evaluate(() =>
      [document.activeElement.getBoundingClientRect().top, document.querySelector("header").getBoundingClientRect().bottom]);
    assert.ok(top >= header, `${await focused(page)} is at ${top}`);
    await page.keyboard.press("Shift+Tab");
    stops += 1;
    assert.ok(stops < 200, `the focus is caught at ${await focused(page)}`);
  }
  assert.ok(stops > 40);
}, { viewport: { width: 900, height: 650 } });

onPage("sliver", "Enter on a frame keeps the focus, and Tab passes over slivers", async (page) => {
  await frame(page, "wide").focus();
  await page.keyboard.press("Tab");
  assert.equal(await frame(page, "thin").count(), 1);
  assert.equal(await page.locator(".frame:focus").count(), 0);
  await frame(page, "wide").press("Enter");
  assert.equal(await frame(page, "thin").count(), 0);
  assert.equal(await focused(page), "wide 500ms");
});

onPage("keys", "rates, lag, busy time, sums of keys and each place's verdict show", async (page) => {
  const matmul = await cells(page, "#rows", "matmul");
  assert.deepEqual([matmul.Bytes, matmul["Lag in"], matmul["Lag out"]], ["5.00GB/s", "1.50ms", "1.50ms"]);
  const { Host, Busy, Items } = await cells(page, "#rows", "layer[*]");
  assert.deepEqual([Host, Busy, Items], ["40.0ms", "20.0ms", "2.00k/s"]);
  assert.deepEqual(await page.locator("#places .verdict").allTextContents(), ["queued", "drained"]);
  assert.match(await page.innerText("#places-legend"), /drained: a backlog at entry/);
});

onPage("waits", "a thread that only waited is not the top hotspot", async (page) => {
  assert.deepEqual(await page.locator(".name:not(.wall) b").allTextContents(), ["inner", "job", "pool", "fetch"]);
  assert.deepEqual(await page.locator(".frame.waiting").allTextContents(), ["pool 500ms, mostly waiting", "fetch 400ms, mostly waiting"]);
  const [pool, fetch] = [await cells(page, "#rows", "pool"), await cells(page, "#rows", "fetch")];
  assert.deepEqual([pool.Waiting, pool.Notes, fetch.CPU, fetch.Waiting], ["480ms", "2 threads 62% even", "10.0ms", "390ms"]);
});

onPage("router", "in a narrow window, labels stay in view beside the last figures", async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
  const max = page.locator("#rows th:has-text('Max') button");
  await max.focus();
  const [label, heading] = [await page.locator("#rows td").first().boundingBox(), await max.boundingBox()];
  assert.ok(label.x >= 0 && label.x + label.width <= heading.x && heading.x + heading.width <= 320);
}, NARROW);

for (const [places, options] of [[[".frame:not(.ancestor)", ".name:not(.wall) b"], {}], [["#rows .label", "#places .branch"], NARROW]]) {
  onPage("long", `labels with a long common start are told apart in ${places}`, async (page) => {
    for (const place of places) {
      const whollySeen = await page.locator(`${place} .own`).evaluateAll((ends) => ends
        .filter((end) => end.scrollWidth <= end.clientWidth && end.getBoundingClientRect().right <= end.parentNode.getBoundingClientRect().right)
        .map((end) => end.textContent.split(" ")[0]));
      assert.ok(new Set(whollySeen).size >= 4 && whollySeen.every((end) => STAGES.includes(end)), `${place}: ${whollySeen}`);
    }
  }, options);
}

onPage("many", "small labels share a frame, which leads to each of them", async (page) => {
  assert.ok((await shareOfGraph(page, "700 others")) > 0.99);
  await frame(page, "700 others").click();
  await frame(page, "88 others").click();
  await frame(page, "f0 ").click();
  assert.equal(await page.textContent(".chosen b"), "f0");
});

onPage("keys", "the zoom and the order outlast a change of clock", async (page) => {
  await frame(page, "layer\\[1").click();
  await page.click("#rows th:has-text('Host share') button");
  await page.click("#device");
  assert.ok((await shareOfGraph(page, "layer\\[1")) > 0.99);
  assert.equal(await page.textContent("#rows th[aria-sort]"), "Device share");
});

onPage("ranks", "a search ignores spaces at its ends, and covers the tables of places and ranks", async (page) => {
  await page.locator("#search").pressSequentially("stencil ");
  for (const table of ["#rows", "#places", "#ranks"]) {
    assert.match((await page.locator(`${table} td:first-child`).allTextContents()).join(), /^[^a-z]*stencil$/);
  }
});

onPage("spikes", "close spikes in a long run get a ring each", async (page) => {
  const read = [];
  for (const ring of await page.locator(".outlier").all()) {
    await ring.hover();
    read.push(await tip(page));
  }
  assert.deepEqual(read, ["Outlier: iteration 5000\n9.00ms", "Outlier: iteration 5003\n9.00ms"]);
});

onPage("long", "calls of one length are one narrow bar", async (page) => {
  const bar = strip(page, "decode").locator(".bar");
  assert.ok((await bar.boundingBox()).width <= 12);
  assert.deepEqual(await strip(page, "decode").locator("svg").last().locator("text").allTextContents(), ["1.00ms"]);
});

onPage("runs", "repeated runs are not called ranks", async (page) => {
  assert.match(await page.innerText("main"), /The run that stands out.*3 runs.*Totals per run/s);
  assert.doesNotMatch(await page.innerText("main"), /\branks?\b|straggler/i);
});

/** The least contrast of any text with its background, and that text. Frames are tried in all hues. */
function leastContrast() {
  const light = (colour) => {
    const [red, green, blue] = colour.match(/[\d.]+/g).map((it) => (it <= 10 ? it / 3295 : ((it / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const contrast = (node) => {
    const ratio = light(getComputedStyle(node)[node.matches("text") ? "fill" : "color"]) / light(behind(node));
    return [Math.max(ratio, 1 / ratio), node.textContent];
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
  const all = [...document.querySelectorAll("header *, main *")].filter(hasText).map(contrast);
  const box = document.querySelector(".frame:not(.ancestor)");
  for (let hue = 0; hue < 360; hue += 10) {
    box.style.setProperty("--hue", hue);
    all.push(contrast(box));
  }
  return all.sort((a, b) => a[0] - b[0])[0];
}

for (const colorScheme of ["light", "dark"]) {
  onPage("keys", `all text has a contrast of 4.5 in ${colorScheme} mode`, async (page) => {
    for (const clock of ["#host", "#device"]) {
      await page.click(clock);
      const [ratio, text] = await page.evaluate(leastContrast);
      assert.ok(ratio >= 4.5, `${text}: ${ratio}`);
    }
  }, { colorScheme });
}
