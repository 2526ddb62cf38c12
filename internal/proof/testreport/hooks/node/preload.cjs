// @ts-check
// Loaded by every Node of a test run, through NODE_OPTIONS. It adds hydra's reporter to a runner's arguments,
// however deep in package scripts that runner was started.
"use strict";

const fs = require("fs");
const path = require("path");
const { Session, current } = require("./session.cjs");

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
 * @param {string} runner
 * @param {string[]} options
 */
function attach(runner, options) {
  const folder = process.env.HYDRA_REPORT;
  if (!folder) return;
  // A runner that a test starts is that test's own business.
  delete process.env.HYDRA_REPORT;
  current.session = new Session(folder, runner);
  addOptions(options);
}

const script = mainScript();
const isJest = /\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(script);
if (isJest) {
  attach("jest", ["--reporters=default", `--reporters=${path.join(__dirname, "jest-reporter.cjs")}`]);
}
if (/\/vitest\/vitest\.mjs$/.test(script)) {
  attach("vitest", ["--reporter=default", `--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`]);
}
if (isJest || process.env.JEST_WORKER_ID) {
  require("./jest-limit.cjs").install(Number(process.env.HYDRA_TEST_TIMEOUT));
}
