import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { button, panel, phase, seqOf, stage, test } from "./hydra";

test("two replays give the same events at the same times, which are the recorded ones", async ({ page, hydra }) => {
  const events = await hydra.events(stage.finished);
  const offsets = events.map((e) => Date.parse(e.time) - Date.parse(events[0]?.time ?? ""));
  const moments = [...new Set(offsets)].slice(1);
  await page.clock.install();
  await hydra.open(page, `/runs/${stage.finished}`);
  await expect(panel(page, "Diff")).toContainText("units.py");
  // From here on the page's time moves only when the test moves it, so load cannot change the result.
  await page.clock.pauseAt(Date.now() + 3_600_000);

  async function replay() {
    const seen: string[] = [];
    const look = () =>
      page.evaluate(
        () =>
          `${document.querySelector<HTMLInputElement>(".timeline input")?.value ?? ""} at ${document.querySelector(".clock time")?.textContent ?? ""}`,
      );
    await button(page, "Play the replay").dispatchEvent("click");
    let now = 0;
    for (const moment of moments) {
      await page.clock.runFor(moment - 1 - now);
      const before = await look();
      await page.clock.runFor(1);
      seen.push(before, await look());
      now = moment;
    }
    return seen;
  }
  const first = await replay();
  expect(await replay()).toEqual(first);
  const due = (time: number) => offsets.filter((offset) => offset <= time).length;
  expect(first.map((sight) => parseInt(sight))).toEqual(moments.flatMap((moment) => [due(moment - 1), due(moment)]));
});

test("a link opens a moment, and the scrubber steps from it", async ({ page, context, hydra }) => {
  const events = await hydra.events(stage.finished);
  const fired = seqOf(events, "REAPER_FIRED");
  await hydra.open(page, `/runs/${stage.finished}?at=${fired}`);
  await expect(page.getByRole("group", { name: /^Attempt \d/ })).toHaveAccessibleName("Attempt 1, reaped");
  const score = events[fired - 1]?.score;
  const gauge = {
    "Convergence on a dead end": score?.total,
    "Patch similarity": score?.patch_similarity,
    "Command repetition": score?.command_repetition,
    "Error match": score?.error_match,
  };
  for (const [name, value] of Object.entries(gauge)) {
    await expect(page.getByRole("meter", { name })).toHaveAttribute("aria-valuenow", String(value));
  }
  await expect(panel(page, "Convergence")).toContainText("fires at 0.75");
  await expect(page.getByRole("meter", { name: "Steps" })).toHaveAttribute(
    "aria-valuetext",
    `${events[fired - 1]?.spent.steps ?? ""} / 200`,
  );
  await expect(panel(page, "Tests")).toContainText("59.94");
  await expect(panel(page, "Diff")).toContainText("shop/receipt.py");
  expect(await page.locator(".toast").count()).toBe(0);

  await page.getByRole("slider").press("ArrowLeft");
  await expect(page.getByRole("group", { name: "Attempt 1, alive" })).toBeAttached();
  await expect(page).toHaveURL(new RegExp(`at=${fired - 1}$`));
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Next event").click();
  await button(page, "Copy a link to this moment").click();
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toBe(`${hydra.url}/runs/${stage.finished}?at=${fired}`);
  await button(page, "To the end").click();
  await expect(phase(page)).toHaveText("Verified");

  const download = page.waitForEvent("download");
  await button(page, "Export").click();
  expect(readFileSync(await (await download).path(), "utf8").trim()).toBe(
    hydra.command("log", stage.finished, "--json", "--full"),
  );
});

test("a run of 50,000 events draws only what is in view, and its four toasts differ", async ({ page, hydra }) => {
  await page.clock.install();
  await hydra.open(page, `/runs/${stage.long}`);
  await expect(panel(page, "Log")).toContainText("50,000 events");
  await expect(page.locator('li[value="50000"]')).toBeInViewport();
  await page.getByRole("group", { name: "Events" }).evaluate((log) => (log.scrollTop = log.scrollHeight / 2));
  await expect(page.locator('li[value="25003"]')).toBeInViewport();
  expect(await page.locator("*").count()).toBeLessThan(1500);
  await page.getByLabel("Filter the log").fill("node_lost");
  await expect(panel(page, "Log").getByRole("listitem")).toHaveCount(1);

  await page.getByRole("slider").fill("49950");
  await page.getByLabel("Speed").selectOption("64");
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await button(page, "Play the replay").dispatchEvent("click");
  await page.clock.fastForward(5000);
  await expect(page.locator(".toast")).toHaveCount(4);
  const icons = await page
    .locator(".toast > svg")
    .evaluateAll((all) => all.map((icon) => [icon.innerHTML, getComputedStyle(icon).backgroundColor]));
  expect(new Set(icons.flat()).size).toBe(8);
});
