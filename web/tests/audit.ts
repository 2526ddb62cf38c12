import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { stage } from "./hydra";

/** Checks that axe finds nothing serious in what the page shows, and that nothing is wider than the window. */
export async function audit(page: Page, scene: string) {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .exclude("iframe")
    .options({ resultTypes: ["violations"] })
    .analyze();
  const serious = violations.filter((v) => v.impact === "serious" || v.impact === "critical");
  expect
    .soft(
      serious.flatMap((v) => v.nodes.map((node) => `${v.id}: ${node.html} ${node.failureSummary ?? ""}`)),
      scene,
    )
    .toEqual([]);
  expect
    .soft(await page.locator("main").evaluate((main) => main.scrollWidth - innerWidth), scene)
    .toBeLessThanOrEqual(0);
  for (const link of await page.getByRole("navigation", { name: "Views" }).getByRole("link").all()) {
    await expect.soft(link, scene).toBeInViewport({ ratio: 0.99 });
  }
}

/** Audits a scene in both themes on a phone, and in one on a desktop. */
export async function look(page: Page, scene: string) {
  for (const [colorScheme, width] of [
    ["light", 390],
    ["dark", 390],
    ["dark", 1440],
  ] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: 900 });
    await audit(page, `${scene}, ${colorScheme}`);
    if (stage.pictures) await page.screenshot({ path: `${stage.pictures}/${scene}-${colorScheme}-${width}.png` });
  }
}
