import { defineConfig } from "vite";
import { sizeBudget } from "./budget.ts";

export default defineConfig({
  plugins: [sizeBudget()],
  build: {
    // Inlined files would need data: in the content security policy.
    assetsInlineLimit: 0,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "licenses.md" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
