import { test as base, expect, type Page } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Role } from "../src/api/client";
import type { Event, NewSignal, Run, Started } from "../src/api/schema";

/** What e2e/dashboard_test.go has set up. The model is scripted; everything else is real. */
interface Stage {
  binary: string;
  env: Record<string, string>;
  repo: string;
  spareHomes: Record<"empty" | "demo" | "coordinator" | "node", string>;
  /** A run that fell for the symptom, was reaped, and then fixed the bug. */
  finished: string;
  /** That run's history, stretched to 50,000 events and given a NODE_LOST. */
  long: string;
  /** The folder to which the tests of batches and sandboxes photograph their scenes, if they are to. */
  pictures?: string;
}

if (!process.env.HYDRA_TEST_STAGE)
  throw new Error("there is no stage\n  run `go test ./e2e -run TestTheWarRoomInChromium`");
export const stage = JSON.parse(process.env.HYDRA_TEST_STAGE) as Stage;

/** The scripted model dawdles over this issue until it hears `theHint`. */
export const dawdling = {
  issue: "The total is wrong. Take your time.",
  settings: { "reaper.enabled": "false", max_steps: "100000", max_tokens: "1000000000" },
};
export const theHint = "the fault is in to_minor";
/** The scripted model fixes this issue with a line that no test runs, and gives its account. */
export const explained = "The total is wrong. Guard the input.";

const identity = { GIT_COMMITTER_NAME: "Test", GIT_COMMITTER_EMAIL: "test@localhost" };

/** Runs a line as the user would in a terminal. */
export const shell = (cwd: string, line: string) =>
  execFileSync("sh", ["-c", line], { cwd, env: { ...stage.env, ...identity }, encoding: "utf8", stdio: "pipe" }).trim();

export const scratchFolder = () => mkdtempSync(join(dirname(stage.repo), "scratch-"));

/** A repository that a test may change. Its path needs quoting. */
export function cloneRepo() {
  const repo = join(scratchFolder(), "my shop");
  execFileSync("git", ["clone", "-q", stage.repo, repo]);
  return repo;
}

/** A `hydra serve`, and the commands of its home. */
export class Hydra {
  url = "";
  private server?: ChildProcess;
  private readonly env;
  private readonly admin;

  constructor(home?: string, variables: Record<string, string> = {}) {
    this.env = { ...stage.env, ...variables, ...(home && { HYDRA_HOME: home }) };
    this.admin = this.token("admin");
  }

  async serve(...flags: string[]) {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const server = spawn(stage.binary, ["serve", "--json", "--listen", listen, ...flags], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.server = server;
    for await (const line of createInterface(server.stdout)) {
      this.url = (JSON.parse(line) as { url: string }).url;
      return this;
    }
    throw new Error("hydra serve ended before it was ready");
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    if (this.server?.kill(signal)) await once(this.server, "exit");
  }

  command = (...args: string[]) =>
    execFileSync(stage.binary, args, { env: this.env, encoding: "utf8", stdio: "pipe" }).trim();

  /** Starts a command that the test does not wait for. */
  launch = (...args: string[]) => spawn(stage.binary, args, { env: this.env, stdio: "ignore" });

  token(role: Role) {
    return this.command("dashboard-token", "--role", role);
  }

  private async call(path: string, body?: unknown) {
    const headers = { Authorization: `Bearer ${this.admin}`, Connection: "close" };
    const response = await fetch(`${this.url}/api${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  async start(request: { issue: string; settings?: Record<string, string> }) {
    return ((await (await this.call("/runs", { repo: stage.repo, ...request })).json()) as Started).run;
  }

  signal = (run: string, signal: NewSignal) => this.call(`/runs/${run}/signals`, signal);
  show = async (run: string) => (await (await this.call(`/runs/${run}`)).json()) as Run;

  async events(run: string) {
    const lines = (await (await this.call(`/runs/${run}/events`)).text()).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line) as Event);
  }

  open(page: Page, path: string, role?: Role) {
    return page.goto(`${this.url}${path}#token=${role ? this.token(role) : this.admin}`);
  }
}

export const test = base.extend<{ clean: undefined }, { hydra: Hydra }>({
  hydra: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const hydra = await new Hydra().serve();
      await use(hydra);
      await hydra.stop();
    },
    { scope: "worker", timeout: 180_000 },
  ],
  // In every test: nothing is thrown, nothing breaks the policy, and nothing comes from elsewhere.
  clean: [
    async ({ page }, use) => {
      const faults: string[] = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on(
        "console",
        (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
      );
      page.on(
        "request",
        (request) => !/^(blob:)?http:\/\/127\.0\.0\.1:|^file:/.test(request.url()) && faults.push(request.url()),
      );
      await use(undefined);
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});

export const panel = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });
export const runOf = (page: Page) => page.url().split("/").at(-1) ?? "";
export const phase = (page: Page) => page.locator(".heading .pill");

/** Keeps the page's requests to some address waiting, until the function that it returns is called. */
export async function hold(page: Page, address: string) {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route(address, (route) => released.then(() => route.continue()));
  return release;
}

export function seqOf(events: Event[], type: Event["type"]) {
  const found = events.find((e) => e.type === type);
  if (!found) throw new Error(`there is no ${type}`);
  return found.seq;
}

/** Scrolls through the whole log, and returns each row as `seq type time`, in the order shown. */
export function readLog(page: Page) {
  return page.getByRole("group", { name: "Events" }).evaluate(async (log) => {
    const rows = new Map<number, string>();
    for (let top = 0; top < log.scrollHeight; top += log.clientHeight) {
      log.scrollTop = top;
      await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
      for (const row of log.querySelectorAll("li")) {
        rows.set(row.offsetTop, `${row.value} ${row.dataset.type ?? ""} ${row.querySelector("time")?.dateTime ?? ""}`);
      }
    }
    return [...rows].sort(([a], [b]) => a - b).map(([, row]) => row);
  });
}

export const asRows = (events: Event[]) => events.map((e) => `${e.seq} ${e.type} ${e.time}`);
