import { expect } from "@playwright/test";
import { button, dawdling, field, hold, panel, phase, runOf, stage, test, theHint } from "./hydra";

const passingTest = "python3 -m unittest tests.test_receipt.ReceiptTest.test_lists_each_item";

test("the form keeps its text, names its own fields, and pulls nobody away from another page", async ({
  page,
  hydra,
}) => {
  await hydra.open(page, "/new", "operator");
  await field(page, "Repository").fill("shop");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("give “Repository” its whole path");

  await field(page, "Repository").fill(stage.repo);
  await field(page, "Issue").fill(dawdling.issue);
  await page.getByText("Budget and more").click();
  await field(page, "Steps").fill("2");
  const other = page.getByLabel("Other settings");
  await other.fill("good=nowhere");
  await page.reload();
  await expect(field(page, "Steps")).toBeVisible();
  await page.getByText("Budget and more").click();
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("good (under “Other settings”)");
  await expect(other).toBeFocused();
  await other.fill("no equals sign");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("write each line of “Other settings” as key=value");
  await other.fill("reaper.enabled = false");

  const release = await hold(page, "**/api/runs");
  await button(page, "Start").click();
  await page.getByRole("link", { name: "Batches" }).click();
  const answered = page.waitForResponse((response) => response.status() === 201);
  release();
  await answered;
  await page.getByRole("link", { name: "New run" }).click();
  await expect(field(page, "Issue")).toHaveValue(dawdling.issue);
  const started = page.getByRole("status").getByRole("link");
  await expect(started).toBeVisible();
  await page.goBack();
  await expect(page).toHaveURL(/batches$/);
  await page.goForward();
  await button(page, "Clear").click();
  await started.click();
  await expect(page.getByText(/budget: 4 attempts, 2 steps/)).toBeVisible();
  expect((await hydra.show(runOf(page))).reaper.enabled).toBe(false);
  await page.goBack();
  await expect(field(page, "Issue")).toHaveValue("");
});

test("a fork follows the remedy, with a larger budget and another model", async ({ page, hydra }) => {
  const run = await hydra.start({ ...dawdling, settings: { max_steps: "2" } });
  await hydra.open(page, `/runs/${run}`, "operator");
  await expect(page.locator(".banner")).toContainText(/No fix within the budget.* raise “Steps” to go further/);
  await page.getByRole("link", { name: "Go on in a fork" }).click();
  await expect(field(page, "Steps")).toHaveAttribute("placeholder", "2");
  await field(page, "Steps").fill("30");
  await field(page, "Model").fill("ollama/larger");
  await field(page, "Instruction").fill(theHint);
  await button(page, "Start").click();
  await expect(phase(page)).toHaveText("Verified");
  await expect(panel(page, "Budget")).toContainText("/ 30");
  await expect(page.locator(".heading")).toContainText("ollama/larger");
});

test("a test that passes already is named as the reason", async ({ page, hydra }) => {
  const idle = await hydra.start({ ...dawdling, settings: { test: passingTest, max_steps: "2" } });
  await hydra.open(page, `/runs/${idle}`);
  await expect(page.locator(".banner")).toContainText(
    /passes before any change.* give “Test command” a command that fails/,
  );
  await expect(page.locator(".banner")).not.toContainText("raise");

  const settings = { test: passingTest, suite: passingTest };
  await hydra.open(page, `/runs/${await hydra.start({ issue: `${dawdling.issue} Hint: ${theHint}.`, settings })}`);
  await expect(phase(page)).toHaveText("Unverified");
  await expect(panel(page, "Tests")).toContainText("no_proof the test command passes without the fix too");
  await expect(panel(page, "Handover")).toContainText("Read it before you take it");
});
