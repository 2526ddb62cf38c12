import type { Token } from "prismjs";
import Prism from "prismjs/components/prism-core";

// Each of these adds itself to the global Prism, so they must run after the import above.
export const grammarsLoaded = import("./grammars").then(
  () => true,
  () => false,
);

const languages: Record<string, string> = {
  pyi: "py",
  mjs: "js",
  cjs: "js",
  jsx: "js",
  tsx: "ts",
  mts: "ts",
  rs: "rust",
  java: "clike",
  c: "clike",
  h: "clike",
  cc: "clike",
  cpp: "clike",
};
const longestHighlighted = 500;

export interface Piece {
  text: string;
  kind: string;
}

/** Splits a line into pieces of text with the kind of each. No markup is ever made. */
export function highlight(line: string, path: string): Piece[] {
  const extension = path.slice(path.lastIndexOf(".") + 1);
  const grammar: unknown = Prism.languages[languages[extension] ?? extension];
  if (typeof grammar !== "object" || !grammar || line.length > longestHighlighted) return [{ text: line, kind: "" }];
  return flatten(Prism.tokenize(line, grammar), "");
}

function flatten(content: Token["content"], kind: string): Piece[] {
  if (typeof content === "string") return [{ text: content, kind }];
  return Array.isArray(content)
    ? content.flatMap((part) => flatten(part, kind))
    : flatten(content.content, content.type);
}
