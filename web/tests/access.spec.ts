import { expect } from "@playwright/test";
import { button, dawdling, panel, phase, stage, test } from "./hydra";

test("without a token there is only the sign-in, and a link signs in once", async ({ page, browser, hydra }) => {
  await page.goto(`${hydra.url}/runs/${stage.finished}`);
  await page.getByLabel("Token").fill("not.a.token");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("not one of this server's");
  await expect(page.locator("body")).not.toContainText("receipt");

  const link = hydra.command("dashboard", stage.finished, "--no-open");
  await page.goto(link);
  await expect(phase(page)).toHaveText("Verified");
  expect(page.url()).not.toContain("token");

  const other = await browser.newPage();
  await other.goto(link);
  await expect(other.getByRole("alert")).toContainText("has been used already");
  await other.close();

  await button(page, "Sign out").click();
  await page.reload();
  await expect(page.getByLabel("Token")).toBeVisible();
});

test("a viewer's link leaves an admin signed in", async ({ page, hydra }) => {
  await hydra.open(page, "/", "admin");
  await expect(page.getByRole("banner")).toContainText("admin");
  const other = await page.context().newPage();
  await hydra.open(other, `/runs/${stage.finished}`, "viewer");
  await expect(phase(other)).toHaveText("Verified");
  await page.reload();
  await expect(page.getByRole("banner")).toContainText("admin");
});

test("a viewer is offered no control, and markup in an issue stays text", async ({ page, hydra }) => {
  const title = `<script>document.title="run"</script><img src=x onerror="alert(1)">`;
  const run = await hydra.start({ ...dawdling, issue: `${title}\n\n${dawdling.issue}` });
  await hydra.open(page, "/", "viewer");
  await expect(page.getByRole("link", { name: title })).toBeVisible();
  await expect(page.getByRole("link", { name: /Start a run|New run/ })).toHaveCount(0);
  await page.getByRole("link", { name: title }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(title);
  await expect(page).toHaveTitle(`${title} · HydraNet`);
  await expect(panel(page, "Log")).toContainText("<b>dawdling</b>");
  await expect(page.getByRole("button", { name: /^(Pause|Abort|Override)$/ })).toHaveCount(0);
  await button(page, "Issue").click();
  await expect(page.getByRole("dialog")).toContainText(title);
  await expect(page.locator("main img, main script, .line b")).toHaveCount(0);
  await hydra.signal(run, { signal: "abort" });
});
