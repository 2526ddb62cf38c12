import { expect } from "@playwright/test";
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { asRows, dawdling, phase, readLog, stage, test, theHint } from "./hydra";

/** A way to the server that cuts each stream after a random number of bytes, often inside a frame. */
async function unreliable(url: string) {
  const way = { url: "", cuts: 0, cutting: true };
  const proxy = createServer((browser) => {
    const server = connect(Number(new URL(url).port), "127.0.0.1");
    let allowance = Infinity;
    browser.on("data", (request) => {
      if (way.cutting && request.includes("/stream?")) allowance = Math.floor(Math.random() * 12_000);
      server.write(request);
    });
    server.on("data", (answer) => {
      if (allowance < 0) return;
      browser.write(answer.subarray(0, allowance));
      if ((allowance -= answer.length) < 0) {
        way.cuts++;
        browser.end();
      }
    });
    browser.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => {}).on("close", () => browser.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  way.url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return way;
}

test("through random cuts and a killed server, two browsers each get every event exactly once", async ({
  browser,
  hydra,
}) => {
  const token = hydra.token("viewer");
  const watchers = await Promise.all(
    [1, 2].map(async () => ({ page: await browser.newPage(), way: await unreliable(hydra.url) })),
  );
  // A short history limit makes the run continue as new many times.
  const run = await hydra.start({ ...dawdling, settings: { ...dawdling.settings, history_limit: "200" } });
  await hydra.signal(run, { signal: "pause" });
  for (const { page, way } of watchers) {
    await page.goto(`${way.url}/runs/${run}#token=${token}`);
    await expect(phase(page)).toHaveText("Paused");
  }
  await hydra.signal(run, { signal: "resume" });
  await expect.poll(() => Math.min(...watchers.map(({ way }) => way.cuts))).toBeGreaterThan(3);

  await hydra.stop("SIGKILL");
  for (const { page, way } of watchers) {
    await expect(page.getByRole("alert").filter({ hasText: "DISCONNECTED" })).toBeVisible();
    way.cutting = false;
  }
  await hydra.serve();
  await hydra.signal(run, { signal: "override", text: theHint });

  for (const { page } of watchers) {
    await expect(phase(page)).toHaveText("Verified");
    await expect(page.getByText("DISCONNECTED")).toBeHidden();
    expect(await readLog(page)).toEqual(asRows(await hydra.events(run)));
    await page.close();
  }
});

test("a run that the server has yet to admit says so", async ({ page, hydra }) => {
  await page.routeWebSocket(/\/api\//, (socket) => {
    socket.send(JSON.stringify({ events: [], head: 0, attended: true }));
  });
  await hydra.open(page, `/runs/${stage.finished}`);
  await expect(page.getByText("It waits for its turn")).toBeVisible();
});
