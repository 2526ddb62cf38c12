import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { dawdling, Hydra, panel, stage, test } from "./hydra";

async function freeAddress() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return `127.0.0.1:${port}`;
}

test("a real node's meters move, and its loss is announced", async ({ page }) => {
  const coordinator = new Hydra(stage.spareHomes.coordinator);
  const join = coordinator.command("cluster", "init", "--listen", await freeAddress());
  await coordinator.serve("--roles", "inference");
  const env = { ...stage.env, HYDRA_HOME: stage.spareHomes.node };
  const node = spawn("sh", { env, detached: true, stdio: ["pipe", "ignore", "ignore"] });
  node.stdin.end(`${join.replace("hydra join", `'${stage.binary}' join`)} --role sandbox --name one --capacity 2`);
  const kill = () => node.pid && node.exitCode === null && !node.signalCode && process.kill(-node.pid, "SIGKILL");
  try {
    const run = await coordinator.start(dawdling);
    await coordinator.open(page, `/runs/${run}`);
    const meters = panel(page, "Nodes").getByRole("group", { name: "one" });
    await expect(meters.getByRole("meter", { name: "Load" })).toHaveAttribute("aria-valuetext", "1 / 2");
    await expect(meters.getByRole("meter", { name: "RAM" })).not.toHaveAttribute("aria-valuenow", "0");
    await expect(panel(page, "Genealogy").locator(".lane .pill")).toHaveText("one");
    kill();
    await expect(page.locator('.toast[data-type="NODE_LOST"]')).toContainText("Node one was lost");
    await expect(meters).toContainText("down");
    await expect(page.locator(".banner")).toContainText("waiting for a node of the role sandbox");

    await coordinator.signal(run, { signal: "abort" });
  } finally {
    kill();
    await coordinator.stop();
  }
});
