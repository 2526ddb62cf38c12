// Docusaurus checks the links between pages. This checks those that lead to the repository's other files.
import { createSlugger } from "@docusaurus/utils";
import type { Definition, Link, Parent, Root, RootContent } from "mdast";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { published, root } from "./pages";

/**
 * A remark plugin. `files` is the address under which the repository's files can be read. Without one, such a link
 * is checked all the same, and only its text is kept.
 */
export function linkToRepository({ files }: { files: string | undefined }) {
  return (tree: Root, page: { path: string }) => {
    const unlinked = new Set<string>();
    replace(tree, (node) => {
      if (node.type !== "link" && node.type !== "definition") return [node];
      const target = outside(node, page.path);
      if (target === undefined) return [node];
      if (files) return [{ ...node, url: `${files}/${target}` }];
      if (node.type === "link") return node.children;
      unlinked.add(node.identifier);
      return [];
    });
    replace(tree, (node) => (node.type === "linkReference" && unlinked.has(node.identifier) ? node.children : [node]));
  };
}

function replace(parent: Parent, by: (node: RootContent) => RootContent[]) {
  for (const child of parent.children) if ("children" in child) replace(child, by);
  parent.children = parent.children.flatMap(by);
}

/** A link's target from the repository's root, if it is a file that the site does not serve. */
function outside({ url }: Link | Definition, page: string): string | undefined {
  if (/^([a-z][a-z\d+.-]*:|[/#])/i.test(url)) return undefined;
  const [name = "", anchor] = url.split("#");
  const file = path.resolve(path.dirname(page), decodeURIComponent(name));
  if (published(file)) return undefined;

  const target = path.relative(root, file);
  const broken = (why: string) => new Error(`${path.relative(root, page)} links to ${url}, ${why}\n  correct the link`);
  if (target.startsWith("..") || !existsSync(file)) throw broken("which is not in the repository");
  if (!anchor) return encodeURI(target);
  if (!hasAnchor(file, anchor)) throw broken("which has no such heading or line");
  return `${encodeURI(target)}#${anchor}`;
}

function hasAnchor(file: string, anchor: string): boolean {
  const text = readFileSync(file, "utf8");
  if (!file.endsWith(".md")) return Number(/^L(\d+)(-L\d+)?$/.exec(anchor)?.[1]) <= text.split("\n").length;
  const slugger = createSlugger();
  const headings = text.replace(/^```[^]*?^```/gm, "").match(/(?<=^#+ ).+/gm) ?? [];
  return headings.some((heading) => slugger.slug(heading) === anchor);
}
