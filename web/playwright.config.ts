import { defineConfig } from "@playwright/test";
import { execFileSync } from "node:child_process";

const chromium = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

// e2e/dashboard_test.go runs this, once it has set the stage. The limits only turn a hang into a failure.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 300_000,
  expect: { timeout: 90_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    colorScheme: "dark",
    actionTimeout: 90_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium, args: ["--disable-gpu", "--disable-quic"] },
  },
  projects: [
    { name: "tests", testMatch: "*.spec.ts" },
    { name: "sandboxes", testMatch: "sandboxes.ts", timeout: 600_000 },
    { name: "batches", testMatch: "batches.ts" },
    { name: "measure", testMatch: "measure.ts" },
    { name: "pictures", testMatch: "pictures.ts" },
    { name: "recording", testMatch: "recording.ts" },
  ],
});
