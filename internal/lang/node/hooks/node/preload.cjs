// @ts-check
// Loaded by every Node of a test run, through NODE_OPTIONS. It attaches hydra's reporter to a runner, however deep
// in package scripts that runner was started.
"use strict";

const fs = require("fs");
const path = require("path");
const { open } = require("./session.cjs");

/** @returns {string} the real path of the script that this process runs */
function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

/**
 * Options that take a list would swallow the arguments after them, so these go last.
 * @param {string[]} options
 */
function addOptions(options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

/**
 * Attaches to jest or vitest, which have these options in common.
 * @param {string} runner
 * @param {string[]} options
 */
function attach(runner, options) {
  if (!open(runner)) return;
  const given = (/** @type {RegExp} */ option) => process.argv.some((word) => option.test(word));
  const only = process.env.HYDRA_ONLY;
  if (only && !given(/^(-t|--testNamePattern)/)) options.push(`--testNamePattern=${only}`);
  process.argv = process.argv.filter((word, i, all) => !/^--bail/.test(word) && !(all[i - 1] === "--bail" && /^\d+$/.test(word)));
  addOptions(options);
}

/** Gives the probes in an instrumented file their function. */
function offerProbes() {
  const { closeSync, openSync } = fs;
  const seen = new Set();
  Reflect.set(process, "hydraRan", (/** @type {number} */ site) => {
    if (!seen.has(site)) closeSync(openSync(path.join(__dirname, "../../ran", String(site)), "a"));
    seen.add(site);
  });
}

offerProbes();
const script = mainScript();
const isJest = /\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(script);
if (isJest) {
  attach("jest", ["--bail=0", "--reporters=default", `--reporters=${path.join(__dirname, "jest-reporter.cjs")}`]);
} else if (/\/vitest\/vitest\.mjs$/.test(script)) {
  attach("vitest", ["--reporter=default", `--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`]);
} else if (process.env.HYDRA_REPORT) {
  require("./policy.cjs").install(script);
  require("./mocha.cjs").install();
  require("./node-test.cjs").install();
  require("./tap.cjs").install(script, addOptions);
}
if (isJest || process.env.JEST_WORKER_ID) {
  require("./jest-limit.cjs").install(Number(process.env.HYDRA_TEST_TIMEOUT));
}
