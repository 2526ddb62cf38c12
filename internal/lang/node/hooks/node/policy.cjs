// @ts-check
// A test script often starts with a linter or a type checker, and would never reach its tests if that fails.
"use strict";

const fs = require("fs");
const path = require("path");

const LINTER =
  /\/node_modules\/(eslint|xo|standard|semistandard|ts-standard|tslint|jshint|jscs|oxlint|stylelint|eclint|knip|publint|markdownlint[\w-]*|@biomejs\/biome)\//;
const OWN_LINTER = /^\/workspace\/(?!.*(node_modules|tests?)\/)(.*\/)?(lint|check[-_]?(style|format|lint)|(style|format)[-_]?check)\.[cm]?js$/;
const FORMATTER = /\/node_modules\/(prettier|oxfmt|dprint)\//;
const PACKAGE_MANAGER = /\/(npm-cli\.js|p?npm(\.c?js)?|yarn(\.c?js)?)$/;
const TYPE_CHECKER = /\/node_modules\/(typescript\/bin\/tsc|tsd\/|vue-tsc\/)/;

/**
 * @param {string} script
 * @param {string[]} words
 */
function lints(script, words) {
  if (PACKAGE_MANAGER.test(script)) {
    const name = words.find((word) => !/^(-|run(-script)?$)/.test(word)) ?? "";
    // Such a script may hold the project's only check of types.
    return /^(\w+:)?(lint|style|check[-:](style|format)|(format|fmt|prettier)[-:]check)\b/.test(name) && !checksTypes(name);
  }
  return LINTER.test(script) || OWN_LINTER.test(script) || (FORMATTER.test(script) && words.some((word) => /^(-[cl]|--check|check|--list-different)$/.test(word)));
}

/** @param {string} name */
function checksTypes(name) {
  try {
    return /\btsc\b/.test(JSON.parse(fs.readFileSync("package.json", "utf8")).scripts[name]);
  } catch {
    return false;
  }
}

/** @param {string} script */
function install(script) {
  const { HYDRA_SKIPPED: mark, HYDRA_REPORT: folder = "", HYDRA_ONLY: only } = process.env;
  if (!mark) return;
  const words = process.argv.slice(2);
  const checker = TYPE_CHECKER.test(script);
  if (lints(script, words) || (checker && only && (words.includes("--noEmit") || script.includes("/tsd/")))) {
    fs.writeFileSync(mark, "");
    process.exit(0);
  }
  if (!checker) return;
  // A type error is noted, and the tests still run.
  process.on("exit", (code) => {
    if (code === 0 && !process.exitCode) return;
    fs.writeFileSync(mark, "");
    fs.appendFileSync(path.join(folder, "failed-checks"), `${script.includes("/tsd/") ? "tsd" : path.basename(script)}\n`);
    process.exitCode = 0;
  });
}

module.exports = { install };
