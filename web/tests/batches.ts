import { expect, type Page } from "@playwright/test";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Batch } from "../src/api/schema";
import { look } from "./audit";
import { button, panel, phase, stage, test, type Hydra } from "./hydra";

// One home, whose batches each test adds to.
test.describe.configure({ mode: "serial" });

/** The scripted model fixes the bug, unless the issue holds one of the other orders. */
const orders = { fix: "", giveUp: "Now give up.", hang: "Now hang.", outage: "Now lose the provider." };
const medianTest = "python3 -m pytest tests/test_median.py";
const markup = `<img src=x onerror="alert(1)">`;
const price = ["--prices", JSON.stringify({ "ollama/scripted": { input: 100, output: 100 } })];
const quickly = ["--max-attempts", "1", "--max-steps", "3"];

function taskFile(name: string, tasks: Record<string, string>, ...otherLines: object[]) {
  const lines = Object.entries(tasks).map(([id, order]) => ({
    id,
    repo: stage.repo,
    issue: `The median is wrong in ${id}. ${order}`,
    test: medianTest,
  }));
  const path = join(dirname(stage.repo), name);
  writeFileSync(path, [...lines, ...otherLines].map((line) => JSON.stringify(line)).join("\n"));
  return path;
}

function runBatch(hydra: Hydra, tasks: Record<string, string>) {
  const file = taskFile("shop.jsonl", tasks, { id: markup, repo: "<b>nowhere", issue: "x" });
  return JSON.parse(hydra.command("batch", file, "--json", ...quickly, ...price)) as Batch;
}

const rows = (page: Page, series: string) => panel(page, series).getByRole("listitem");
const tasks = (page: Page) => page.getByRole("list", { name: "Tasks" }).getByRole("listitem");

test("the view is loaded on demand, and says how to make a first batch", async ({ page, hydra }) => {
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  await hydra.open(page, "/", "viewer");
  await expect(page.getByRole("heading", { name: "No runs yet" })).toBeVisible();
  expect(asked.join()).not.toMatch(/batches/i);
  await page.getByRole("link", { name: "Batches" }).click();
  await expect(page.getByRole("heading", { name: "No batches yet" })).toBeVisible();
  expect(asked.join()).toMatch(/Batches-.*\.js/);

  await page.goto(`${hydra.url}/batches/nothing`);
  await expect(page.getByRole("alert")).toContainText('there is no batch "nothing"');
});

test("a batch is set against the one before, and the keyboard leads to a task's run", async ({ page, hydra }) => {
  const before = runBatch(hydra, { cart: orders.giveUp, tax: orders.fix });
  const now = runBatch(hydra, { cart: orders.fix, tax: orders.giveUp, refund: orders.fix });
  const [was, is] = [before, now].map(({ spent }) => `$${spent.cost_usd.toFixed(2)}`) as [string, string];
  await hydra.open(page, "/batches", "viewer");
  await expect(rows(page, "shop.jsonl")).toHaveText([
    new RegExp(`${now.batch}2 of 4 resolved 1 not judged 1 fixed 1 regressed\\${is} \\+\\$`),
    new RegExp(`${before.batch}1 of 3 resolved 1 not judgedNo batch before it\\${was}`),
  ]);
  const share = page.getByRole("img", { name: /^Resolved over 2 batches: from 33% .* to 50% / });
  await expect(page.getByRole("img", { name: new RegExp(`^Cost .* from \\${was} .* to \\${is} `) })).toBeVisible();
  expect(
    await share.locator("circle").evaluateAll((dots) => dots.map((dot) => parseInt(dot.getAttribute("cy") ?? ""))),
  ).toEqual([66, 50]);
  await share.hover({ position: { x: 5, y: 50 } });
  await expect(page.locator("figcaption b")).toHaveText(["33%", was]);

  await button(page, "Sign out").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(tasks(page)).toHaveText([
    /^Resolvedcart fixed/,
    /^Unresolvedtax regressed/,
    /^Resolvedrefund/,
    /^Invalid/,
  ]);
  await expect(tasks(page).nth(1)).toContainText(now.tasks[1]?.reason?.split("\n")[0] ?? "a reason");
  await expect(tasks(page).last()).toContainText(markup);
  await expect(tasks(page).last()).toContainText("<b>nowhere");
  await expect(tasks(page).last().locator("a, img, .reason b")).toHaveCount(0);
  await expect(panel(page, "Totals").getByRole("link").first()).toHaveAttribute("href", `/batches/${before.batch}`);
  await look(page, "batch");

  await button(page, "Regressed 1").press("Enter");
  await page.reload();
  await expect(tasks(page)).toHaveCount(1);
  await page.getByRole("link", { name: "tax" }).press("Enter");
  await expect(phase(page)).toHaveText("Failed");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("wrong in tax");
});

test("a schedule's batch says what it waits for, and the next how many times were missed", async ({ page, hydra }) => {
  const file = taskFile("night.jsonl", { cart: orders.outage });
  hydra.command("schedule", "create", "nightly", file, "--cron", "@every 1s");
  await expect.poll(() => hydra.command("schedule", "list", "--json")).toMatch(/"skipped": ?[1-9]/);
  hydra.command("schedule", "pause", "nightly");
  await hydra.open(page, "/batches/last", "viewer");
  await expect(page.locator(".heed")).toContainText("no credit");
  await expect(tasks(page)).toHaveText([/^Suspendedcart/]);

  hydra.command("batch", "abort", "last");
  await expect(() => hydra.command("schedule", "trigger", "nightly")).toPass();
  await expect.poll(() => hydra.command("batch", "list", "--json")).toMatch(/"complete": ?false/);
  const { missed } = JSON.parse(hydra.command("batch", "abort", "last", "--json")) as Batch;
  await page.getByRole("link", { name: "All batches" }).click();
  await expect(rows(page, "nightly")).toHaveText([
    new RegExp(`Stopped early: no task was judged ${missed ?? "some"} times? missed`),
    /Stopped early: no task was judged/,
  ]);
  await rows(page, "nightly").first().click();
  await expect(page.locator("header .pill.state")).toHaveText("Stopped early");
  await expect(
    page.getByText("It stopped early: the batch was aborted. 1 of 1 task could not be judged"),
  ).toBeVisible();
});

test("an open batch shows its progress, links to a live run, and says when its process is gone", async ({
  page,
  hydra,
}) => {
  const file = taskFile("shop.jsonl", { cart: orders.giveUp, tax: orders.hang, refund: orders.fix });
  const worker = hydra.launch("batch", file, "--concurrency", "1", ...quickly, ...price);
  try {
    await expect.poll(() => hydra.command("batch", "list", "--json")).toMatch(/"complete": ?false/);
    await hydra.open(page, "/batches", "viewer");
    await expect(rows(page, "shop.jsonl").first()).toContainText("1 of 3 finishedRunning");
    await expect(page.getByRole("progressbar")).toHaveAttribute("aria-valuenow", "1");
    await expect(page.getByRole("heading", { level: 2 })).toHaveText(["shop.jsonl", "nightly"]);
    await expect(panel(page, "shop.jsonl").getByRole("img", { name: "Resolved over 2 batches" })).toBeVisible();
    await look(page, "batches");

    await rows(page, "shop.jsonl").first().click();
    await expect(tasks(page)).toHaveText([/^Unresolvedcart/, /^Runningtax.* tokens \$/, "Pendingrefund"]);
    await expect(tasks(page).getByRole("link")).toHaveText(["cart", "tax"]);
    worker.kill("SIGINT");
    await once(worker, "exit");
    await expect(page.locator(".heed")).toContainText("hydra batch resume");
    await look(page, "interrupted");

    const { spent, tasks: ended } = JSON.parse(hydra.command("batch", "abort", "last", "--json")) as Batch;
    const [cart, tax] = await Promise.all(ended.slice(0, 2).map(async ({ run }) => (await hydra.show(run)).spent));
    expect(tax?.cost_usd).toBeGreaterThan(0);
    expect(spent.tokens).toBe((cart?.tokens ?? 0) + (tax?.tokens ?? 0));
    await expect(tasks(page).nth(1)).toHaveText(/^Not runtax.* tokens \$/);
    await expect(panel(page, "Totals")).toContainText(`$${spent.cost_usd.toFixed(2)}`);
  } finally {
    worker.kill("SIGKILL");
  }
});

test("a batch without a schedule shows its outage", async ({ page, hydra }) => {
  expect(() => hydra.command("batch", taskFile("once.jsonl", { cart: orders.outage }))).toThrow("is suspended");
  await hydra.open(page, "/batches/last", "viewer");
  await expect(page.locator(".heed")).toContainText(/no credit[^]*hydra batch resume/);
  await expect(tasks(page)).toHaveText([/^Suspendedcart/]);
});

test("a line that has moved is not taken for fixed, nor a night of invalid tasks for a quiet one", async ({
  page,
  hydra,
}) => {
  const task = (order: string) => ({ repo: stage.repo, issue: `The median is wrong. ${order}`, test: medianTest });
  const run = (...lines: object[]) => hydra.command("batch", taskFile("unnamed.jsonl", {}, ...lines), ...quickly);
  run(task(orders.giveUp), task(orders.fix));
  run(task(orders.fix), task(orders.giveUp));
  run({ repo: "nowhere", issue: "x" });
  await hydra.open(page, "/batches", "viewer");
  await expect(rows(page, "unnamed.jsonl")).toHaveText([
    /0 of 1 resolved no task was judged$/,
    /1 of 2 resolvedNone fixed or regressed/,
    /No batch before it/,
  ]);
});

test("two agents on the same tasks are both named", async ({ page, hydra }) => {
  const file = taskFile("agents.jsonl", { cart: "", tax: "" });
  for (const id of ["cart", "tax"]) hydra.command("batch", file, "--agent-command", `sh agent.sh ${id}`, ...quickly);
  await hydra.open(page, "/batches", "viewer");
  await expect(rows(page, "agents.jsonl")).toHaveText([
    /1 of 2 resolved by sh agent.sh tax 1 fixed 1 regressedagainst sh agent.sh cart/,
    /1 of 2 resolved by sh agent.sh cart/,
  ]);
  await look(page, "agents");
  await rows(page, "agents.jsonl").first().click();
  await expect(page.getByText("agent sh agent.sh tax", { exact: true })).toBeVisible();
  await expect(panel(page, "Totals")).toContainText("whose agent was sh agent.sh cart");
  await look(page, "agent");
});

test("a damaged batch says why, and hides no other", async ({ page, hydra }) => {
  const { batch } = JSON.parse(hydra.command("batch", "show", "last", "--json")) as Batch;
  const manifest = join(stage.env.HYDRA_HOME ?? "", "batches", batch, "batch.json");
  writeFileSync(manifest, readFileSync(manifest, "utf8").slice(0, 20));
  await hydra.open(page, "/batches", "viewer");
  await expect(rows(page, "agents.jsonl")).toHaveCount(1);
  await expect(rows(page, "Unknown task file")).toHaveText([/batch\.json is damaged.*Damaged$/]);
  await look(page, "damaged");
  await rows(page, "Unknown task file").click();
  await expect(page.getByRole("alert")).toContainText("restore it from a backup");
});
