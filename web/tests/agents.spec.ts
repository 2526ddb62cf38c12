import { expect } from "@playwright/test";
import { button, dawdling, field, panel, phase, runOf, stage, test } from "./hydra";

const agent = "sed -i 's/int(float/round(float/' shop/units.py";

test("agents are chosen by name, and only an admin gives a command", async ({ page, hydra }) => {
  await hydra.open(page, "/new", "operator");
  await field(page, "Repository").fill(stage.repo);
  await field(page, "Issue").fill(dawdling.issue);
  for (const name of ["hydra", "gemini-cli", "hydra"]) await button(page, name).click();
  await expect(page.locator("form")).not.toContainText("agent_command");
  await page.reload();
  const chosen = page.getByRole("textbox", { name: /^Agent/ });
  await expect(chosen).toHaveValue("hydra, gemini-cli");
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText(/gemini-cli cannot use ollama.* as in “Agent” gemini-cli=/);
  await expect(chosen).toBeFocused();

  await chosen.fill("");
  await page.getByText("Budget and more").click();
  await page.getByLabel("Other settings").fill(`agent_command=${agent}`);
  await button(page, "Start").click();
  await expect(page.getByRole("alert")).toContainText("only an admin may set agent_command");
});

test("a race names each head's agent, and a fork takes another", async ({ page, hydra }) => {
  await hydra.open(page, "/new", "admin");
  await field(page, "Repository").fill(stage.repo);
  await field(page, "Issue").fill(dawdling.issue);
  await button(page, "hydra").click();
  await page.getByText("Budget and more").click();
  await page.getByLabel("Other settings").fill(`agent_command=${agent}`);
  await button(page, "Start").click();
  await expect(phase(page)).toHaveText("Verified");
  await expect(page.locator(".heading")).toContainText(`agents hydra + ${agent}`);
  const lane = (fate: RegExp) => panel(page, "Genealogy").getByRole("group", { name: fate }).locator(".pill");
  await expect(lane(/verified$/)).toHaveText("command");
  await expect(lane(/stopped$/)).toHaveText("hydra");
  const race = runOf(page);

  await button(page, "The base").click();
  await page.getByRole("link", { name: "Fork with another agent" }).click();
  await button(page, "hydra").click();
  await field(page, "Steps").fill("2");
  await button(page, "Start").click();
  await expect(page.getByText("agent hydra", { exact: true })).toBeVisible();
  await expect(phase(page)).toHaveText("Failed");

  await page.goto(`${hydra.url}/?q=${race}`);
  await expect(page.getByRole("list", { name: "Runs" })).toContainText(`agents hydra + ${agent}`);
});
