// What the HTML report shows.

import assert from "node:assert/strict";

import { AWKWARD_KERNEL } from "./activity.mjs";
import { cells, frame, labels, onPage, shareOfGraph } from "./browser.mjs";
import { AWKWARD_TAG } from "./windows.mjs";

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
  assert.match(await page.innerText("#rows tr:has-text('layer[3]')"), /~3\.00us\s+–\s+≥6\.00us.*queued/s);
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

onPage("activity", "findings come first", async (page) => {
  assert.equal(await page.locator("section:visible").first().getAttribute("id"), "findings-section");
  const findings = await page.locator("#findings li").allInnerTexts();
  assert.match(findings[0], /^50\.0ms\s+45\.5%\s+forward: one kernel dominates\s+gemm<float> has 83\.3%.*Nsight Compute/s);
  assert.match(findings[1], /load: the GPU waits for host work/);
  assert.match(await page.innerText("#facts"), /GPU active\s+60\.0ms \(54\.5%\)/);
});

onPage("activity", "active time is a clock of the flame graph and the plots", async (page) => {
  assert.equal(await page.locator(".frame.kernel").count(), 0);
  await page.click("#active");
  assert.ok(Math.abs((await shareOfGraph(page, "gemm<float> 50.0ms")) - 5 / 6) < 0.01);
  assert.equal(await frame(page, "load").count(), 0);
  assert.deepEqual(await page.locator(".name b").allTextContents(), ["whole iteration", "forward", "sample", "step"]);
  await page.locator(".strip", { hasText: "forward" }).locator(".outlier").hover();
  assert.equal(await page.textContent("#tip"), "Outlier: iteration 6\n14.0ms");
  assert.equal((await cells(page, "#rows", "forward"))["Active share"], "45.5%");
});

onPage("activity", "rows have their activity, and kernels stay text", async (page) => {
  const { Active, Idle, Launches, Waited } = await cells(page, "#rows", "step");
  assert.deepEqual([Active, Idle, Launches, Waited], ["60.0ms", "40.0%", "20", "60.0ms"]);
  const { In, Runs, Total } = await cells(page, "#kernels", "gemm");
  assert.deepEqual([In, Runs, Total], ["forward", "10", "50.0ms"]);

  await page.click("#active");
  await page.locator("#kernels .kernel").nth(1).hover();
  assert.ok((await page.textContent("#tip")).endsWith(AWKWARD_KERNEL));
  assert.equal(await page.locator("img").count(), 0);
});

onPage("lossy", "lost records mark the figures, and leave a gap in the plot", async (page) => {
  const row = await cells(page, "#rows", "forward");
  assert.deepEqual([row.Active, row.Launches, row.Idle], ["≥40.0ms", "≥10", undefined]);
  assert.equal((await cells(page, "#kernels", "gemm")).Total, "≥40.0ms");
  assert.match(await page.innerText("#legend"), /records were lost/);
  await page.click("#active");
  assert.equal(await page.locator(".strip", { hasText: "forward" }).locator(".curve").count(), 2);
});

onPage("activity-ranks", "each rank has its activity, and a finding names its rank", async (page) => {
  const rank = await cells(page, "#gpus", "rank 1");
  assert.deepEqual([rank.Active, rank["Active share"], rank.Waited], ["100ms", "66.7%", "100ms"]);
  assert.match(await page.innerText("#findings li"), /rank 1 on n, the worst of 3 ranks/);
  await page.click("#active");
  assert.equal((await cells(page, "#ranks", "forward")).Max, "90.0ms");
});

onPage("activity-ranks", "activity fits a phone", async (page) => {
  await page.click("#active");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}, { viewport: { width: 360, height: 700 } });

onPage("ranks", "a run without activity shows none", async (page) => {
  assert.ok(await page.isDisabled("#active"));
  assert.doesNotMatch(await page.innerText("main"), /Findings|Kernels|Launches|GPU active/);
});

onPage("windows", "windows are not called iterations", async (page) => {
  assert.doesNotMatch(await page.innerText("main"), /iteration/i);
  assert.match(await page.innerText("#facts"), /Windows\s+10/);
  await page.hover(".outlier");
  assert.equal(await page.textContent("#tip"), "Outlier: window 6\n900ms");
  await page.hover(".plot svg", { position: { x: 48, y: 20 } });
  assert.equal(await page.textContent("#tip"), "Window 0\n1.00s");
});

onPage("mixed", "a run of both kinds counts both, and plots one", async (page) => {
  assert.match(await page.innerText("#facts"), /Iterations\s+3\s+Windows\s+7\s+Wall time\s+10\.0s/);
  assert.equal(await page.textContent("#period"), "Time per window, without the iterations");
  assert.equal(await page.textContent(".plot svg text"), "#3");
});

onPage("windows", "each row has its slowest calls, whose tags stay text", async (page) => {
  const request = await page.locator("#slowest tr:has-text('request') .call > *").allTextContents();
  assert.deepEqual(request, [
    "900ms", "2026-09-21 14:13:26.000", "id-6",
    "19.0ms", "2026-09-21 14:13:29.000", `${AWKWARD_TAG}\\n`,
    "18.0ms", "2026-09-21 14:13:28.000", "id-8",
  ]);
  assert.equal(await page.locator("img").count(), 0);
  await page.fill("#search", "parse");
  assert.deepEqual(await page.locator("#slowest .label").allTextContents(), ["parse"]);
  assert.equal(await page.locator("#slowest .call").count(), 3);
});

onPage("windows-ranks", "the calls that were open at the end name their rank, and fit a phone", async (page) => {
  assert.equal(await page.locator("#open tbody tr").count(), 1);
  assert.deepEqual(await cells(page, "#open", "request"), {
    Label: "request[GET]", Tag: AWKWARD_TAG, Rank: "rank 0 on n", "Open for": "2.00s", "Younger calls, not listed": "3",
  });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}, { viewport: { width: 360, height: 700 } });

onPage("awkward", "a file without single calls has no sections for them", async (page) => {
  assert.doesNotMatch(await page.innerText("main"), /Still open|Slowest calls|indow/);
});

onPage("empty", "a run without spans says so", async (page) => {
  assert.match(await page.innerText("#flame"), /No span has a host time/);
});

onPage("router", "it fits a phone, in the dark", async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(17, 20, 24)");
}, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
