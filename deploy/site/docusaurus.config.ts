import type { Options as DocsOptions } from "@docusaurus/plugin-content-docs";
import type { Config } from "@docusaurus/types";
import path from "node:path";
import { themes } from "prism-react-renderer";
import { linkToRepository } from "./links";
import { docs, home, root, unpublished } from "./pages";

const { GITHUB_SERVER_URL = "https://github.com", GITHUB_REPOSITORY, GITHUB_SHA = "HEAD", SITE_URL } = process.env;
const repository = GITHUB_REPOSITORY ? `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}` : undefined;
const site = new URL(SITE_URL ?? "http://localhost:3000");

export default {
  title: "HydraNet",
  url: site.origin,
  baseUrl: site.pathname.replace(/\/?$/, "/"),
  trailingSlash: false,
  favicon: "icon.svg",
  staticDirectories: [path.join(root, "web/public")],

  onBrokenLinks: "throw",
  onBrokenAnchors: "throw",
  onDuplicateRoutes: "throw",
  markdown: {
    // The pages are read on GitHub too, so they hold no MDX and no front matter.
    format: "md",
    emoji: false,
    hooks: { onBrokenMarkdownLinks: "throw", onBrokenMarkdownImages: "throw" },
    parseFrontMatter: ({ filePath, fileContent }) =>
      Promise.resolve({ content: fileContent, frontMatter: filePath === path.join(docs, home) ? { slug: "/" } : {} }),
  },
  future: {
    // A cached page would keep its link to a file that has since been deleted.
    faster: {
      rspackBundler: true,
      rspackPersistentCache: false,
      swcJsLoader: true,
      swcJsMinimizer: true,
      lightningCssMinimizer: true,
      mdxCrossCompilerCache: true,
    },
  },

  themes: [["@docusaurus/theme-classic", { customCss: "./site.css" }]],
  plugins: [
    [
      "@docusaurus/plugin-content-docs",
      {
        path: docs,
        exclude: [`${unpublished}/**`],
        routeBasePath: "/",
        sidebarPath: "./sidebars.ts",
        beforeDefaultRemarkPlugins: [[linkToRepository, { files: repository && `${repository}/blob/${GITHUB_SHA}` }]],
      } satisfies DocsOptions,
    ],
  ],
  themeConfig: {
    colorMode: { respectPrefersColorScheme: true },
    navbar: {
      title: "HydraNet",
      logo: { src: "icon.svg", alt: "" },
      items: repository ? [{ label: "Source", href: repository, position: "right" }] : [],
    },
    prism: { theme: themes.github, darkTheme: themes.oneDark, additionalLanguages: ["bash", "json"] },
  },
} satisfies Config;
