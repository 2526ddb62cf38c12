import { expect } from "@playwright/test";
import { audit } from "./audit";
import { button, panel, stage, test } from "./hydra";
import { tour } from "./scenes";

for (const [colorScheme, width] of [
  ["dark", 1440],
  ["light", 390],
] as const) {
  test(`axe finds nothing serious, and nothing overflows, in any view: ${colorScheme}, ${width} px`, async ({
    page,
    hydra,
  }) => {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: 900 });
    await tour(page, hydra, (scene) => audit(page, scene));
  });
}

test("the theme switches without a reload, and is remembered", async ({ page, hydra }) => {
  await hydra.open(page, "/");
  const root = await page.locator("html").elementHandle();
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const dark = await background();
  await button(page, "Switch to the light theme").click();
  const light = await background();
  expect(light).not.toBe(dark);
  expect(await root.evaluate((element) => element.isConnected)).toBe(true);
  await page.reload();
  expect(await background()).toBe(light);
});

test("the list filters by state and by text, and keeps its filters in the address", async ({ page, hydra }) => {
  await hydra.open(page, "/");
  const listed = page.getByRole("list", { name: "Runs" }).getByRole("listitem");
  await page.getByLabel("Search the runs").pressSequentially(stage.finished);
  await expect(listed).toHaveText([/Verified.*2 attempts.*1 reaped/]);
  await page.getByRole("button", { name: "Failed" }).click();
  await page.reload();
  await button(page, "Clear the filters").click();
  await expect(listed.nth(1)).toBeVisible();
});

test("the browser loads heavy code on demand, and at most 300 kB of it", async ({ page, hydra }) => {
  const scripts = () =>
    page.evaluate(() =>
      (performance.getEntriesByType("resource") as PerformanceResourceTiming[])
        .filter((r) => r.name.endsWith(".js"))
        .map((r) => ({ name: r.name, size: r.decodedBodySize })),
    );
  await hydra.open(page, "/");
  await expect(page.getByRole("list", { name: "Runs" })).toBeVisible();
  expect((await scripts()).map((s) => s.name).join()).not.toMatch(/Room|SideBySide/);
  await page.goto(`${hydra.url}/runs/${stage.finished}`);
  await expect(panel(page, "Diff").getByRole("insertion")).toBeVisible();
  const loaded = await scripts();
  expect(loaded.map((s) => s.name).join()).toMatch(/Room.*SideBySide/);
  expect(loaded.reduce((sum, s) => sum + s.size, 0)).toBeLessThanOrEqual(300_000);
});
