import { expect } from "@playwright/test";
import { stage, test } from "./hydra";

const frames = 600;

test("opening and scrolling a run of 50,000 events", async ({ page, hydra }) => {
  await hydra.open(page, `/runs/${stage.long}`);
  const last = await page.waitForFunction(() => document.querySelector('li[value="50000"]') && performance.now());
  console.log(`opened in ${Math.round((await last.jsonValue()) ?? NaN)} ms`);
  await expect(page.getByRole("insertion")).toBeVisible();

  for (const [what, pixels] of [
    ["the log, by 100 px a frame", 100],
    ["the log, by 2,000 px a frame", 2000],
    ["the scrubber, by 80 events a frame", 0],
  ] as const) {
    const gaps = await page.getByRole("group", { name: "Events" }).evaluate(
      async (log, [pixels, frames]) => {
        const slider = document.querySelector<HTMLInputElement>(".timeline input");
        const gaps = [];
        let before = await new Promise<number>(requestAnimationFrame);
        while (gaps.length < frames) {
          if (pixels) {
            log.scrollTop -= pixels;
          } else {
            slider?.stepDown(80);
            slider?.dispatchEvent(new Event("input", { bubbles: true }));
          }
          const now = await new Promise<number>(requestAnimationFrame);
          gaps.push(now - before);
          before = now;
        }
        return gaps.sort((a, b) => a - b);
      },
      [pixels, frames] as const,
    );
    const at = (share: number) => gaps[Math.floor(share * frames)]?.toFixed(1) ?? "";
    console.log(`${what}: a frame takes ${at(0.5)} ms at the median, ${at(0.95)} ms at the 95th percentile`);
  }
});
