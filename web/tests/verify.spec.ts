import { expect } from "@playwright/test";
import { button, cloneRepo, field, panel, phase, shell, test } from "./hydra";

test("the form verifies a patch and a branch, and a doubt names the field that answers it", async ({ page, hydra }) => {
  const repo = cloneRepo();
  shell(repo, "git switch -qc rounding && sed -i s/int\\(/round\\(/ shop/units.py");
  shell(repo, "git commit -qam Round --author 'Test <test@localhost>'");
  shell(repo, 'sed -i \'s/"2.50", 2)\\[0/"3.50", 2)[0/\' tests/test_receipt.py && git diff HEAD~1 >../fix.patch');
  shell(repo, "git checkout -q . && git switch -q -");

  await hydra.open(page, "/new", "operator");
  await page.getByRole("link", { name: "Verify a change" }).click();
  await field(page, "Repository").fill(repo);
  await field(page, "Branch or commit").fill("nowhere");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("check the spelling of “Branch or commit”");
  await expect(field(page, "Branch or commit")).toBeFocused();
  await field(page, "Branch or commit").fill("");
  await field(page, "Patch file").setInputFiles(`${repo}/../fix.patch`);
  await button(page, "Start").click();

  await expect(phase(page)).toHaveText("Unverified");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Verify fix.patch");
  await expect(panel(page, "Diff")).toContainText("3.50");
  await expect(panel(page, "Tests")).toContainText(/test_changed .* “Allow a change to” tests\/test_receipt.py/);
  await expect(page.locator("main")).not.toContainText("--");
  await expect(panel(page, "Budget")).toHaveCount(0);

  await page.goBack();
  await field(page, "Branch or commit").fill("rounding");
  await button(page, "Start").click();
  await expect(phase(page)).toHaveText("Verified");
});
