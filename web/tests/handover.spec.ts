import { expect, type Page } from "@playwright/test";
import { appendFileSync, readFileSync } from "node:fs";
import {
  button,
  cloneRepo,
  dawdling,
  explained,
  field,
  hold,
  panel,
  phase,
  runOf,
  shell,
  test,
  theHint,
} from "./hydra";

const issue = `${dawdling.issue} Hint: ${theHint}.`;
const mergeCommand = (page: Page) => page.getByRole("group", { name: "The command that merges it" }).innerText();

test("a fix that is started in the page is read, approved, and merged with what the page says", async ({
  page,
  hydra,
}) => {
  const repo = cloneRepo();
  const [releaseDiff, releaseViewer] = [await hold(page, "**/diff?*"), await hold(page, "**/SideBySide-*.js")];
  await hydra.open(page, "/new", "operator");
  await field(page, "Repository").fill(repo);
  await field(page, "Issue").fill(issue);
  await page.getByLabel("Ask for approval").selectOption("final");
  await button(page, "Start").click();

  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("list", { name: "Proof" })).toContainText(/failed before with .*59\.94/);
  await expect(button(page, "Approve")).toBeDisabled();
  const viewerAsked = page.waitForRequest("**/SideBySide-*.js");
  releaseDiff();
  await viewerAsked;
  await expect(button(page, "Approve")).toBeDisabled();
  releaseViewer();
  await expect(button(page, "Approve")).toBeEnabled();
  await expect(dialog).not.toContainText("Rejected before");

  await button(page, "Reject").click();
  await expect(dialog).toContainText("Rejected before. The model offers exactly the same files again.");
  const commit = (await hydra.show(runOf(page))).awaiting ?? "none";
  await expect(dialog).toContainText(`commit ${commit.slice(0, 7)}`);
  expect(shell(repo, "git branch --list 'hydra/*'; git gc -q --prune=now")).toBe("");
  await button(page, "Approve").click();

  await expect(phase(page)).toHaveText("Verified");
  expect(shell(repo, `git rev-parse hydra/fix-${runOf(page)}`)).toBe(commit);
  await expect(panel(page, "Handover")).toContainText(`the approved commit ${commit.slice(0, 7)} on the branch`);
  await expect(panel(page, "Handover")).not.toContainText("uncommitted");
  expect(() => shell(repo, "python3 -B -m unittest")).toThrow();
  shell("/", await mergeCommand(page));
  shell(repo, "python3 -B -m unittest");
  expect(shell(repo, "git status --short; git diff --name-only HEAD~1")).toBe("shop/units.py");
});

test("the model's caveats and the lines that no test ran reach the reviewer", async ({ page, hydra }) => {
  const run = await hydra.start({ issue: explained, settings: { approve: "final" } });
  await hydra.open(page, `/runs/${run}`, "operator");
  const account = /Caveats<b>Refunds<\/b> were not tried.Causeint cuts a float off.ChangeIt rounds instead/;
  await expect(page.getByRole("dialog")).toContainText(account);
  await expect(page.getByRole("dialog")).toContainText(/no test ran shop\/units.py:\d+/);
  await expect(page.getByRole("dialog")).toContainText("scratch left out shop/units.py.bak");
  await button(page, "Approve").click();
  await expect(panel(page, "Handover")).toContainText(account);
  await expect(panel(page, "Handover")).toContainText(/No test ran these changed lines: shop\/units.py:\d+/);
});

test("a debug print that could not be cut is named before and after the approval", async ({ page, hydra }) => {
  const run = await hydra.start({ issue: `${dawdling.issue} Print it too.`, settings: { approve: "final" } });
  await hydra.open(page, `/runs/${run}`, "operator");
  await expect(page.getByRole("dialog")).toContainText(/debug print left in shop\/units.py:\d+/);
  await button(page, "Approve").click();
  await expect(panel(page, "Handover")).toContainText(/It still adds debug prints: shop\/units.py:\d+/);
});

test("uncommitted work is named at the start and at the end, and the patch is the fix alone", async ({
  page,
  hydra,
}) => {
  const repo = cloneRepo();
  appendFileSync(`${repo}/shop/units.py`, "\n\nMINE = 1\n");
  await hydra.open(page, "/new", "operator");
  await field(page, "Repository").fill(repo);
  await field(page, "Issue").fill(issue);
  await button(page, "Start").click();
  await expect(phase(page)).toHaveText("Verified");
  await page.reload();
  await expect(page.getByText("the copy includes uncommitted work")).toBeVisible();
  await button(page, "Dismiss the notes").click();
  await expect(page.getByText("the copy includes uncommitted work")).toHaveCount(0);
  await expect(panel(page, "Handover")).toContainText("The branch also holds your uncommitted work");

  const download = page.waitForEvent("download");
  await button(page, "Save the patch").click();
  const patch = readFileSync(await (await download).path(), "utf8");
  expect(patch.trim()).toBe(hydra.command("diff", runOf(page)));
  expect(patch).not.toContain("+MINE");
  shell("/", await mergeCommand(page));
  expect(readFileSync(`${repo}/shop/units.py`, "utf8")).toMatch(/round\(float[^]*MINE = 1/);
});

for (const [order, pill, says] of [
  ["Leave it as it is", "Not a bug", /Not a bug\..* cut off on purpose\.$/],
  ["Stop at once", "Failed", /The model gave up\..* in another repository/],
] as const) {
  test(`a run without a fix says how it ended, and hands nothing over: ${order}`, async ({ page, hydra }) => {
    const run = await hydra.start({ issue: `The total is wrong. ${order}.` });
    await hydra.open(page, `/runs/${run}`, "viewer");
    await expect(phase(page)).toHaveText(pill);
    await expect(page.locator(".banner")).toContainText(says);
    await expect(panel(page, "Handover")).toHaveCount(0);
    await expect(page.getByRole("link", { name: "Go on in a fork" })).toHaveCount(0);
  });
}
