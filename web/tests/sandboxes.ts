import { expect, type Page } from "@playwright/test";
import { mkdirSync, writeFileSync } from "node:fs";
import type { Node } from "../src/api/schema";
import { look } from "./audit";
import { button, Hydra, stage, test } from "./hydra";

// The stage's repository is examples/apps/vite; see e2e/sandboxes_test.go.

const menu = (page: Page) => page.getByRole("navigation", { name: "Views" }).getByRole("link");
const desktop = (page: Page) => page.getByTitle("The sandbox's desktop").contentFrame().locator("canvas").first();

/** The colour in the middle of what noVNC has drawn, with each channel as on or off, since the picture is lossy. */
const colour = (page: Page) =>
  desktop(page).evaluate((canvas: HTMLCanvasElement) => {
    const pixel = canvas.getContext("2d")?.getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data ?? [];
    return [...pixel].slice(0, 3).map((channel) => channel > 127);
  });

test("an admin switches sandboxes on, and Chromium sees an edit on the desktop", async ({ page, hydra }) => {
  await hydra.open(page, "/sandboxes", "operator");
  await expect(page.getByText("There is no such page")).toBeVisible();
  await expect(menu(page)).toHaveText(["Runs", "New run", "Batches"]);
  await hydra.open(page, "/settings", "operator");
  await expect(page.getByText("Only an admin sees the settings")).toBeVisible();
  await expect(page.locator("body")).not.toContainText(/sandbox/i);

  await hydra.open(page, "/", "admin");
  await menu(page).getByText("Settings").click();
  await page.getByRole("switch", { name: "Sandboxes (preview)" }).click();
  await expect(menu(page)).toHaveText(["Runs", "New run", "Batches", "Sandboxes", "Settings"]);
  await look(page, "switch");

  await menu(page).getByText("Sandboxes").click();
  await page.getByLabel("Repository").fill(stage.repo);
  await look(page, "new-sandbox");
  await button(page, "Create").click();
  await expect(page.getByText("Healthy", { exact: true })).toBeVisible({ timeout: 240_000 });
  await expect.poll(() => colour(page)).toEqual([true, true, false]);
  await look(page, "sandbox");

  writeFileSync(`${stage.repo}/src/greeting.ts`, 'export const greeting = "Edited", colour = "#0000ff";');
  await expect.poll(() => colour(page)).toEqual([false, false, true]);
  const opening = page.waitForEvent("popup");
  // Vite tells only the pages that are connected of an edit.
  const connected = page.context().waitForEvent("console", (said) => said.text() === "[vite] connected.");
  await page.getByRole("link", { name: "Open the app" }).click();
  const [app] = await Promise.all([opening, connected]);
  await expect(app.getByRole("heading")).toHaveText("Edited");
  expect(new URL(app.url()).origin).not.toBe(hydra.url);
  writeFileSync(`${stage.repo}/src/greeting.ts`, 'export const greeting = "Through the proxy", colour = "#0000ff";');
  await expect(app.getByRole("heading")).toHaveText("Through the proxy");
  await app.close();

  await button(page, "Delete").click();
  await expect(page.getByText("There is no sandbox yet.")).toBeVisible();
  expect(hydra.command("sandbox", "ls", "--json")).toBe("[]");
});

test("a folder's own app is run, and the page is true to it through the switch, a restart and a stop", async ({
  page,
  hydra,
}) => {
  const folder = `${stage.repo}/status`;
  mkdirSync(folder);
  writeFileSync(`${folder}/package.json`, '{"scripts": {"start": "node server.js"}}');
  writeFileSync(
    `${folder}/server.js`,
    'require("http").createServer((_, r) => r.end("All well")).listen(process.env.PORT)',
  );
  await hydra.open(page, "/sandboxes", "admin");
  await page.getByLabel("Repository").fill(`${stage.repo}/src`);
  await button(page, "Create").click();
  await expect(page.getByRole("alert")).toContainText(/app was found in src.* with “Start command”/);
  await page.getByLabel("Repository").fill(folder);
  await button(page, "Create").click();
  await expect(page.getByText("Healthy", { exact: true })).toBeVisible({ timeout: 240_000 });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("status");
  const link = await page.getByRole("link", { name: "Open the app" }).getAttribute("href");
  expect(await (await page.request.get(link ?? "")).text()).toBe("All well");
  const address = page.url();

  const counted = async () =>
    ((await (await page.waitForResponse("**/api/nodes")).json()) as Node[])[0]?.sandboxes?.length;
  await menu(page).getByText("Settings").click();
  await page.getByRole("switch").click();
  await expect.poll(counted).toBe(0);
  await page.getByRole("switch").click();
  await expect.poll(counted).toBe(1);

  await hydra.stop("SIGKILL");
  writeFileSync(`${folder}/server.js`, "setInterval(() => {}, 1000) // it never listens");
  await hydra.serve();
  await page.goto(address);
  await expect(page.getByText("is being started again")).toBeVisible();
  await expect(page.getByText(/^(Healthy|Open the app)$/)).toHaveCount(0);
  await button(page, "Delete").click();
  await expect(page.getByText("There is no sandbox yet.")).toBeVisible();

  expect(() => hydra.command("app", "run", "--repo", folder, "--start", "exit 3")).toThrow();
  await expect(page.getByRole("link", { name: "Stopped" })).toContainText("ended after a failure");
  await look(page, "sandboxes");
  await page.getByRole("link", { name: "Stopped" }).click();
  await expect(page.getByRole("region", { name: "Desktop" })).toContainText(/ended after a failure: .*exited/);
  await look(page, "stopped");
});

for (const [variable, value, says, offersForm] of [
  ["DOCKER_HOST", `unix://${stage.repo}/absent.sock`, "no Docker engine answers", false],
  ["HYDRA_BASE_IMAGE", "never-built", "image for Node and Python apps is not on the server yet", true],
] as const) {
  test(`before the form is filled in, the page says: ${says}`, async ({ page }) => {
    const hydra = await new Hydra(stage.spareHomes.empty, { HYDRA_SANDBOXES: "1", [variable]: value }).serve();
    try {
      await hydra.open(page, "/sandboxes", "operator");
      await expect(page.getByText(says)).toBeVisible();
      await expect(page.getByLabel("Local image")).toBeVisible({ visible: offersForm });
    } finally {
      await hydra.stop();
    }
  });
}
