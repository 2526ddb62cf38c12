// Records one run of the demo, in the terminal and in the browser, for docs/tour.md. It needs `script` and ffmpeg.
import { expect, type Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { withDemo, type Terminal } from "./demo";
import { button, phase, stage, test } from "./hydra";

const images = "../docs/images";

/** Keeps each frame that the page paints, and returns what makes a GIF of them at their own times. */
async function film(page: Page) {
  const frames: { file: string; time: number }[] = [];
  const devtools = await page.context().newCDPSession(page);
  devtools.on("Page.screencastFrame", ({ data, metadata, sessionId }) => {
    const file = test.info().outputPath(`${frames.length}.png`);
    writeFileSync(file, data, "base64");
    frames.push({ file, time: metadata.timestamp ?? 0 });
    devtools.send("Page.screencastFrameAck", { sessionId }).catch(() => undefined);
  });
  await devtools.send("Page.startScreencast", { format: "png" });

  return async (gif: string) => {
    await devtools.send("Page.stopScreencast");
    const list = test.info().outputPath("frames.txt");
    const shown = frames.map(
      ({ file, time }, i) => `file ${file}\nduration ${(frames[i + 1]?.time ?? time + 4) - time}`,
    );
    writeFileSync(list, [...shown, shown.at(-1)].join("\n"));
    const filter = "fps=5,split[a][b];[a]palettegen=96[p];[b][p]paletteuse=dither=none:diff_mode=rectangle";
    execFileSync("ffmpeg", ["-v", "error", "-y", "-f", "concat", "-safe", "0", "-i", list, "-vf", filter, gif]);
  };
}

test.use({ viewport: { width: 1280, height: 800 } });

test("an override turns the agent", async ({ page }) => {
  const began = Date.now();
  const cast: unknown[] = [{ version: 2, width: 110, height: 40, command: "hydra demo --dashboard" }];
  const terminal: Terminal = {
    columns: 110,
    rows: 40,
    print: (text) => cast.push([(Date.now() - began) / 1000, "o", text]),
  };
  await page.emulateMedia({ reducedMotion: "reduce" });
  const watch = async () => {
    await page.getByLabel("Override").waitFor();
    const develop = await film(page);
    await page.getByRole("button", { name: "Attempt 1, try 1, failed" }).waitFor();
    await button(page, "Pause").click();
    await page.getByLabel("Override").pressSequentially("Look at to_minor in shop/units.py", { delay: 60 });
    await page.keyboard.press("Enter");
    await button(page, "Resume").click();
    await expect(phase(page)).toHaveText("Verified");
    await page.waitForTimeout(2000);
    await develop(`${images}/override.gif`);
  };
  await withDemo(page, watch, terminal);
  const text = cast.map((line) => `${JSON.stringify(line)}\n`).join("");
  const masked = text.replaceAll(stage.spareHomes.demo, "HYDRA_HOME").replace(/#token=[\w.-]+/, "#token=...");
  writeFileSync(`${images}/override.cast`, masked);
});
