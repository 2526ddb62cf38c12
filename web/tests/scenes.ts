import { expect, type Page } from "@playwright/test";
import { button, explained, Hydra, panel, phase, seqOf, stage } from "./hydra";

/** Walks through every view and state, and calls `look` at each once it has settled. */
export async function tour(page: Page, hydra: Hydra, look: (scene: string) => Promise<void>) {
  await page.goto(hydra.url);
  await expect(page.getByLabel("Token")).toBeVisible();
  await look("sign-in");

  const waiting = await hydra.start({ issue: explained, settings: { approve: "final" } });
  await hydra.open(page, `/runs/${waiting}`);
  await expect(page.getByRole("dialog").getByRole("insertion").first()).toBeVisible();
  await look("approval");
  await page.keyboard.press("Escape");
  await look("waiting");

  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await expect(page.getByRole("link", { name: "Awaiting approval" })).toBeVisible();
  await look("runs");
  await hydra.signal(waiting, { signal: "abort" });

  await page.getByRole("link", { name: "New run" }).click();
  await page.getByText("Budget and more").click();
  await look("new-run");
  await page.getByRole("link", { name: "Verify a change" }).click();
  await page.getByText("More", { exact: true }).click();
  await look("verify");

  await page.goto(`${hydra.url}/runs/${waiting}`);
  await page.getByRole("link", { name: "Go on in a fork" }).click();
  await expect(button(page, "codex")).toBeVisible();
  await look("fork");

  await page.goto(`${hydra.url}/runs/${await hydra.start({ issue: explained, settings: { agent: "hydra" } })}`);
  await expect(button(page, "Copy the command")).toBeVisible();
  await page.reload();
  await expect(panel(page, "Diff")).toContainText("units.py");
  await look("handover");

  await page.getByRole("link", { name: "Settings" }).click();
  await expect(page.getByRole("switch")).toBeVisible();
  await look("settings");

  await page.goto(
    `${hydra.url}/runs/${stage.finished}?at=${seqOf(await hydra.events(stage.finished), "REAPER_FIRED")}`,
  );
  await expect(panel(page, "Diff")).toContainText("receipt.py");
  await look("reaped");
  await button(page, "To the end").click();
  await expect(phase(page)).toHaveText("Verified");
  await expect(panel(page, "Diff")).toContainText("units.py");
  await look("verified");

  await button(page, "Attempt 1, try 2, failed").click();
  await button(page, "Output").click();
  await expect(page.getByRole("dialog").locator("pre").last()).toContainText("AssertionError");
  await look("output");
  await button(page, "Prompt").click();
  await expect(page.getByRole("dialog")).toContainText("assistant");
  await look("prompt");

  await page.goto(`${hydra.url}/runs/nothing`);
  await expect(page.getByRole("alert")).toContainText('there is no run "nothing"');
  await look("error");

  const empty = await new Hydra(stage.spareHomes.empty).serve();
  try {
    await empty.open(page, "/");
    await expect(page.getByRole("heading", { name: "No runs yet" })).toBeVisible();
  } finally {
    await empty.stop();
  }
  await expect(page.getByText("DISCONNECTED")).toBeVisible();
  await look("empty");
}
