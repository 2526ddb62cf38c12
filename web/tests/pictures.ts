import { withDemo } from "./demo";
import { test } from "./hydra";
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

  test("the README's picture: the Reaper fires", async ({ page }) => {
    await withDemo(page, async () => {
      await page.locator('.toast[data-type="REAPER_FIRED"]').waitFor();
      await page.waitForTimeout(500);
      await page.screenshot({ path: "../docs/images/war-room.png" });
    });
  });
});
