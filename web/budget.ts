import type { Plugin } from "vite";

const limit = 300_000;

/** Fails the build if a route could load more JavaScript than the limit, counting all that it may load on demand. */
export function sizeBudget(): Plugin {
  return {
    name: "size-budget",
    writeBundle(_, bundle) {
      const chunks = new Map(
        Object.values(bundle).flatMap((file) => (file.type === "chunk" ? [[file.fileName, file]] : [])),
      );
      // What an entry loads on demand is a route, and no route counts towards another.
      for (const entry of [...chunks.values()].filter((chunk) => chunk.isEntry)) {
        for (const route of [entry.fileName, ...entry.dynamicImports]) {
          const loaded = new Set([entry.fileName, route]);
          let bytes = 0;
          for (const name of loaded) {
            const chunk = chunks.get(name);
            if (!chunk) continue;
            bytes += Buffer.byteLength(chunk.code);
            for (const next of [...chunk.imports, ...(chunk.isEntry ? [] : chunk.dynamicImports)]) loaded.add(next);
          }
          if (bytes > limit) this.error(`${route} loads ${bytes} bytes of JavaScript\n  bring it within ${limit}`);
          this.info(`${route} loads ${bytes} bytes of JavaScript`);
        }
      }
    },
  };
}
