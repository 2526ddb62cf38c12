// @ts-check
// Keeps the TAP of ava and tape, which the console may not show: one prints it only when asked, and the other is
// often piped into a formatter.
"use strict";

const fs = require("fs");
const path = require("path");
const { afterLoading, claim } = require("./session.cjs");

/** @param {string} head a first line for the copy */
function copyOutput(head) {
  const folder = claim();
  if (!folder) return false;
  const file = fs.openSync(path.join(folder, `${String(process.pid).padStart(8, "0")}.tap`), "a");
  const { writeSync } = fs;
  writeSync(file, head);
  const { write } = process.stdout;
  process.stdout.write = function (/** @type {unknown[]} */ ...args) {
    writeSync(file, String(args[0]));
    return Reflect.apply(write, this, args);
  };
  return true;
}

/**
 * @param {string} script
 * @param {(options: string[]) => void} addOptions
 */
function install(script, addOptions) {
  if (!/\/node_modules\/ava\//.test(script)) {
    afterLoading(/\/node_modules\/tape\/index\.js$/, () => copyOutput("pragma +comments_name_tests\n"));
  } else if (copyOutput("")) {
    process.argv = process.argv.filter((word) => !/^(-t|--tap|-v|--verbose|--fail-fast)$/.test(word));
    addOptions(["--tap", "--no-fail-fast"]);
  }
}

module.exports = { install };
