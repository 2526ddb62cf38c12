// Which files of the repository are pages of the site.
import { readdirSync } from "node:fs";
import path from "node:path";

export const root = path.resolve(__dirname, "../..");
export const docs = path.join(root, "docs");
export const home = "getting-started.md";
/** The folder of docs/ that is for maintainers. */
export const unpublished = "launch";

/** Whether a path is in the part of docs/ that the site serves. */
export function published(file: string): boolean {
  const [first] = path.relative(docs, file).split(path.sep);
  return first !== "" && first !== ".." && first !== unpublished;
}

/** Every page's id: its path from docs/, without the extension. */
export function pages(): string[] {
  return readdirSync(docs, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md") && published(path.join(docs, name)))
    .map((name) => name.slice(0, -".md".length));
}
