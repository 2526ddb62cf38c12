import { expect } from "@playwright/test";
import { existsSync, rmSync } from "node:fs";
import { button, dawdling, panel, phase, runOf, scratchFolder, stage, test, theHint, type Hydra } from "./hydra";

const modelCalls = async (hydra: Hydra, run: string) => (await hydra.events(run)).filter((e) => e.call);

test("a run from the form is halted until it is approved, and a rejection changes the fix", async ({ page, hydra }) => {
  await hydra.open(page, "/", "operator");
  await page.getByRole("link", { name: "Start a run" }).click();
  await page.getByLabel("Repository", { exact: true }).fill("/no/such/folder");
  await page.getByLabel("Issue", { exact: true }).fill(`${dawdling.issue} Hint: ${theHint}.`);
  await page.getByLabel("Ask for approval").selectOption("final");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("/no/such/folder");
  await expect(page.getByRole("alert")).not.toContainText("--repo");
  await expect(page.getByLabel("Repository", { exact: true })).toBeFocused();
  await page.getByLabel("Repository", { exact: true }).fill(stage.repo);
  await button(page, "Start").click();

  const dialog = page.getByRole("dialog", { name: "Approve the verified fix?" });
  await expect(dialog.getByRole("insertion")).toHaveText("return round(float(major) * 100)");
  const run = runOf(page);
  const waiting = await hydra.events(run);
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await page.reload();
  await expect(dialog).toBeVisible();
  expect(await hydra.events(run)).toEqual(waiting);
  expect(await hydra.show(run)).toMatchObject({ state: "awaiting_approval", branch: "" });

  await dialog.getByLabel("Feedback").fill("say why in a comment");
  await page.keyboard.press("Escape");
  await expect(page.getByLabel("Override")).toBeDisabled();
  await button(page, "Pause").click();
  await button(page, "Resume").click();
  await page.getByLabel("Moment", { exact: true }).fill("1");
  await button(page, "Go live").click();
  await expect(dialog.getByLabel("Feedback")).toHaveValue("say why in a comment");
  await button(page, "Reject").click();
  await expect(dialog.getByRole("insertion")).toContainText("# floats are inexact");
  await button(page, "Approve").click();
  await expect(phase(page)).toHaveText("Verified");
  expect(await hydra.show(run)).toMatchObject({ branch: `hydra/fix-${run}` });
  expect(hydra.command("diff", run)).toContain("# floats are inexact");
});

test("pause holds the agent, resume lets it go on, and an override turns it", async ({ page, hydra }) => {
  const run = await hydra.start(dawdling);
  await hydra.open(page, `/runs/${run}`, "operator");
  await expect(panel(page, "Log")).toContainText("Checkpoint");
  await button(page, "Pause").click();
  await expect(phase(page)).toHaveText("Paused");
  await page.getByLabel("Override").fill(theHint);
  await page.keyboard.press("Enter");
  await expect(panel(page, "Log")).toContainText(theHint);
  await page.waitForTimeout(1500); // time in which an agent that is not held would follow the hint
  expect((await modelCalls(hydra, run)).filter((e) => e.call?.instructions)).toEqual([]);

  await button(page, "Resume").click();
  await expect(page.locator('.toast[data-type="RUN_COMPLETE"]')).toContainText(`hydra/fix-${run}`);
  await expect(phase(page)).toHaveText("Verified");
  const events = await hydra.events(run);
  const heard = events.findIndex((e) => e.input?.signal === "override");
  // One call may have been under way when the pause came.
  const next = events
    .slice(heard)
    .filter((e) => e.call)
    .slice(0, 2);
  expect(next.flatMap((e) => e.call?.instructions ?? [])).toEqual([theHint]);

  await page.getByRole("button", { name: "Attempt 1, try 1, passed" }).click();
  await button(page, "Prompt").click();
  await expect(page.getByRole("group", { name: "Prompt" })).toContainText(theHint);

  await page.reload();
  await expect(phase(page)).toHaveText("Verified");
  expect(await page.locator(".toast").count()).toBe(0);
});

test("a command that waits its turn is not run after an override", async ({ page, hydra }) => {
  const gate = `${scratchFolder()}/gate`;
  const run = await hydra.start({ issue: `The total is wrong. Think while ${gate} is there.` });
  await hydra.open(page, `/runs/${run}`, "operator");
  await expect.poll(() => existsSync(gate)).toBe(true);
  await button(page, "Pause").click();
  await expect(phase(page)).toHaveText("Paused");
  rmSync(gate);
  await expect(panel(page, "Log")).toContainText("> shop/forbidden.py");
  await page.getByLabel("Override").fill(`Write no new file: ${theHint}`);
  await page.keyboard.press("Enter");
  await expect(panel(page, "Log")).toContainText("Write no new file");
  await button(page, "Resume").click();
  await expect(phase(page)).toHaveText("Verified");
  await page.getByLabel("Filter the log").fill("not done");
  await expect(panel(page, "Log")).toContainText("not done: an override came first");
  expect((await hydra.events(run)).flatMap((e) => e.checkpoint?.files_changed ?? [])).toEqual(["shop/units.py"]);
});

test("abort ends the run, with its reason", async ({ page, hydra }) => {
  const run = await hydra.start(dawdling);
  await hydra.open(page, `/runs/${run}`);
  await expect(panel(page, "Log")).toContainText("Checkpoint");
  await button(page, "Previous event").click();
  await expect(page.getByLabel("Override")).toBeDisabled();
  await button(page, "Go live").click();
  await button(page, "Abort").click();
  await page.getByLabel("Reason").fill("wrong repository");
  await button(page, "Abort the run").click();
  await expect(phase(page)).toHaveText("Aborted");
  await expect(page.locator(".banner")).toContainText("wrong repository");
  expect(await hydra.show(run)).toMatchObject({ state: "complete", ending: "aborted" });
  await expect(page.locator("body")).not.toContainText(/complete:? ?failed/i);
  await page.goto(`${hydra.url}/?q=${run}`);
  await expect(page.getByRole("list", { name: "Runs" })).toContainText("Aborted");
  await expect(button(page, "Failed 0")).toBeVisible();
});

test("a point of the tree shows its diff, output and prompt, and forks, all from the keyboard", async ({
  page,
  hydra,
}) => {
  await hydra.open(page, `/runs/${stage.finished}?at=9999`, "operator");
  await expect(page.getByRole("group", { name: "Attempt 2, verified" })).toBeAttached();
  const point = page.getByRole("group", { name: "Attempt 1, reaped" }).getByRole("button", { name: "try 2, failed" });
  async function press(target: typeof point) {
    await expect(target).toBeVisible();
    for (let tabs = 0; !(await target.evaluate((e) => e === document.activeElement)); tabs++) {
      expect(tabs).toBeLessThan(40);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  }
  await press(point);
  const dialog = page.getByRole("dialog", { name: "Attempt 1, try 2" });
  await expect(dialog.getByRole("deletion")).toContainText("round(total / 100, 2)");
  await expect(dialog.getByRole("insertion")).toContainText("total // 100");
  await expect(dialog.locator('[data-kind="keyword"]').first()).toBeVisible();
  await press(button(page, "Output"));
  await expect(dialog).toContainText("AssertionError");
  await press(button(page, "Prompt"));
  await expect(dialog).toContainText("Three notebooks at 19.99");
  await page.keyboard.press("Escape");
  await expect(point).toBeFocused();

  await page.keyboard.press("Enter");
  await dialog.getByLabel("Instruction for the fork").fill(theHint);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: `forked from ${stage.finished}` })).toBeVisible();
  await expect(phase(page)).toHaveText("Verified");
  expect(page.url()).not.toContain("at=");
  await expect(panel(page, "Diff").getByRole("insertion")).toHaveText([/total \/\/ 100/, /round\(float/]);
});
