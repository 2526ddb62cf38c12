import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

/** Checks that axe finds nothing serious in what the page shows, and that nothing is wider than the window. */
export async function audit(page: Page, scene: string) {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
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
}
