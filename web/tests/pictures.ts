import { expect } from "@playwright/test";
import { button, panel, seqOf, stage, test } from "./hydra";
import { tour } from "./scenes";

for (const colorScheme of ["dark", "light"] as const) {
  for (const viewport of [
    { width: 1440, height: 900 },
    { width: 390, height: 844 },
  ]) {
    test(`every view: ${colorScheme}, ${viewport.width} px`, async ({ page, hydra }) => {
      await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
      await page.setViewportSize(viewport);
      await tour(page, hydra, async (scene) => {
        await page.screenshot({ path: `test-results/${scene}-${colorScheme}-${viewport.width}.png` });
      });
    });
  }
}

test.describe(() => {
  test.use({ deviceScaleFactor: 1.5 });

  test("the README's picture: the Reaper fires", async ({ page, hydra }) => {
    const fired = seqOf(await hydra.events(stage.finished), "REAPER_FIRED");
    await hydra.open(page, `/runs/${stage.finished}?at=${fired - 1}`);
    await expect(panel(page, "Diff")).toContainText("receipt.py");
    await page.getByLabel("Speed").selectOption("0.1");
    await button(page, "Play the replay").click();
    await expect(page.locator('.toast[data-type="REAPER_FIRED"]')).toBeVisible();
    await page.getByRole("slider").fill(String(fired));
    await page.getByLabel("Speed").selectOption("1");
    await page.getByRole("slider").blur();
    await page.locator('.toast[data-type="REAPER_FIRED"]').hover();
    await page.waitForTimeout(1000);
    await page.screenshot({ path: "../docs/images/war-room.png" });
  });
});
