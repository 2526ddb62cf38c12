import { expect, type Page } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { stage } from "./hydra";

export interface Terminal {
  columns: number;
  rows: number;
  print: (text: string) => void;
}

function start(env: NodeJS.ProcessEnv, terminal?: Terminal) {
  const words = ["demo", "--dashboard", "--model", "scripted/demo"];
  if (!terminal) {
    const demo = spawn(stage.binary, words, { env, stdio: "ignore" });
    return { exited: once(demo, "exit"), interrupt: () => demo.kill("SIGINT") };
  }
  const line = `stty cols ${terminal.columns} rows ${terminal.rows}; exec '${stage.binary}' ${words.join(" ")}`;
  const demo = spawn("script", ["-qfec", line, "/dev/null"], { env: { ...env, TERM: "xterm-256color" } });
  demo.stdout.setEncoding("utf8").on("data", terminal.print);
  return { exited: once(demo, "exit"), interrupt: () => demo.stdin.write("\x03") };
}

/** Runs `hydra demo --dashboard` with `page` as the user's browser, and presses Ctrl-C after `watch`. */
export async function withDemo(page: Page, watch: (opened: string) => Promise<void>, terminal?: Terminal) {
  const home = stage.spareHomes.demo;
  const browser = `${home} browser`;
  writeFileSync(browser, '#!/bin/sh\nprintf %s "$*" >"$0.tmp" && mv "$0.tmp" "$0.arguments"\n', { mode: 0o755 });
  const env = { ...stage.env, HYDRA_HOME: home, BROWSER: browser };
  const { exited, interrupt } = start(env, terminal);
  try {
    await expect.poll(() => existsSync(`${browser}.arguments`), { intervals: [50] }).toBe(true);
    const opened = readFileSync(`${browser}.arguments`, "utf8");
    await page.goto(pathToFileURL(opened).href, { waitUntil: "commit" });
    await watch(opened);
  } finally {
    interrupt();
    await exited;
  }
}
