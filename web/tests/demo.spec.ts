import { expect } from "@playwright/test";
import { statSync } from "node:fs";
import { withDemo } from "./demo";
import { phase, test } from "./hydra";

test("hydra demo --dashboard opens a signed-in page, with no token on a command line", async ({ page }) => {
  await withDemo(page, async (opened) => {
    expect(opened).not.toContain("token");
    expect(statSync(opened).mode & 0o777).toBe(0o600);
    await expect(page.getByRole("group", { name: "Attempt 1, reaped" })).toBeAttached();
    await expect(phase(page)).toHaveText("Verified");
    await page.reload();
    await expect(phase(page)).toHaveText("Verified");
  });
});
