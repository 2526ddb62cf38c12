import { expect } from "@playwright/test";
import { spawnSync } from "node:child_process";
import type { Run } from "../src/api/schema";
import { panel, phase, stage, test } from "./hydra";

test("a verification shows its change and the code of each doubt", async ({ page, hydra }) => {
  const input = "--- /dev/null\n+++ b/shop/unused.py\n@@ -0,0 +1 @@\n+LIMIT = 1\n";
  const args = ["verify", "--json", "--repo", stage.repo, "--patch", "-"];
  const { run, doubts } = JSON.parse(
    spawnSync(stage.binary, args, { env: stage.env, encoding: "utf8", input }).stdout,
  ) as Run;
  await hydra.open(page, `/runs/${run}`, "viewer");
  await expect(phase(page)).toHaveText("Failed");
  await expect(panel(page, "Diff")).toContainText("LIMIT = 1");
  expect(doubts).not.toEqual([]);
  for (const { code } of doubts) await expect(panel(page, "Tests")).toContainText(code);
  await expect(panel(page, "Budget")).toHaveCount(0);
});
