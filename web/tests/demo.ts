import { expect, type Page } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { stage } from "./hydra";

/** Runs `hydra demo --dashboard` with `page` as the user's browser, and presses Ctrl-C after `watch`. */
export async function withDemo(page: Page, watch: (opened: string) => Promise<void>) {
  const home = stage.spareHomes.demo;
  const browser = `${home} browser`;
  writeFileSync(browser, '#!/bin/sh\nprintf %s "$*" >"$0.tmp" && mv "$0.tmp" "$0.arguments"\n', { mode: 0o755 });
  const env = { ...stage.env, HYDRA_HOME: home, BROWSER: browser };
  const demo = spawn(stage.binary, ["demo", "--dashboard", "--model", "scripted/demo"], { env, stdio: "ignore" });
  const exited = once(demo, "exit");
  try {
    await expect.poll(() => existsSync(`${browser}.arguments`), { intervals: [50] }).toBe(true);
    const opened = readFileSync(`${browser}.arguments`, "utf8");
    await page.goto(pathToFileURL(opened).href, { waitUntil: "commit" });
    await watch(opened);
  } finally {
    demo.kill("SIGINT");
    await exited;
  }
}
