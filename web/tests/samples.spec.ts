import { expect } from "@playwright/test";
import { spawnSync } from "node:child_process";
import type { Run } from "../src/api/schema";
import { panel, stage, test } from "./hydra";

function fix(issue: string, ...flags: string[]) {
  const args = ["fix", "--json", "--repo", stage.repo, "--issue", issue, ...flags];
  return (JSON.parse(spawnSync(stage.binary, args, { env: stage.env, encoding: "utf8" }).stdout) as Run).run;
}

test("samples take one button in their lane, and a stored remedy names no flag", async ({ page, hydra }) => {
  const run = fix("The total is wrong.", "--search", "sample", "--max-steps", "8");
  await hydra.open(page, `/runs/${run}`, "viewer");
  await expect(page.locator(".banner")).toContainText("raise “Steps” to go further");
  await panel(page, "Genealogy").getByRole("button", { name: "4 samples" }).click();
  const samples = page.getByRole("dialog", { name: "Attempt 1, samples" });
  await expect(samples.getByRole("button", { name: /^Sample \d repeats another/ })).toHaveCount(3);
  await samples.getByRole("button", { name: "Sample 1 fails" }).click();
  await expect(page.getByRole("dialog")).toContainText("Total:");
});
