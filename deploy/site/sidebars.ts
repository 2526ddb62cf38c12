import type { SidebarsConfig } from "@docusaurus/plugin-content-docs";
import { pages } from "./pages";

const sections = {
  Start: ["getting-started", "models", "verdict", "operations", "security"],
  Use: [
    "tour",
    "verify",
    "action",
    "agents",
    "configuration",
    "dashboard",
    "languages",
    "environments",
    "apps",
    "batches",
    "mesh",
    "api",
  ],
  Trust: ["sandbox", "inspection", "evidence"],
  "How it works": ["architecture", "search", "reaper", "retrieval", "edits", "benchmarks"],
};

const listed = Object.values(sections).flat();
const missing = pages().filter((page) => !listed.includes(page));
if (missing.length > 0) {
  throw new Error(`the sidebar lacks ${missing.join(", ")}\n  add each to a section in deploy/site/sidebars.ts`);
}

export default {
  manual: Object.entries(sections).map(([label, items]) => ({
    type: "category" as const,
    label,
    items,
    collapsible: false,
  })),
} satisfies SidebarsConfig;
