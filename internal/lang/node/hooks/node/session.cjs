// @ts-check
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");

const WORKSPACE = "/workspace";

// Tests replace these freely, and the report must outlive that.
const { writeSync } = fs;
const { stringify } = JSON;
const { relative } = path;

/** One run of a test runner, written as JSON lines while it happens, so that a crash loses nothing. */
class Session {
  /**
   * @param {string} folder
   * @param {string} runner
   */
  constructor(folder, runner) {
    this.fd = fs.openSync(path.join(folder, `${String(process.pid).padStart(8, "0")}.jsonl`), "a");
    this.emit({ event: "open", runner });
  }

  /** @param {Record<string, string>} event */
  emit(event) {
    writeSync(this.fd, stringify(event) + "\n");
  }

  /**
   * @param {string} file an absolute path, or empty if it is not known
   * @param {string[]} titles the describe path and the test's name; empty for the file as a whole
   * @param {"passed" | "failed" | "errored" | "skipped"} status
   * @param {string} message
   */
  report(file, titles, status, message) {
    const name = file && relative(WORKSPACE, file);
    const id = [name, titles.join(" > ")].filter(Boolean).join("::");
    this.emit({ event: "case", id, file: name, status, message: message.slice(0, 8000) });
  }

  /** @param {string} problem */
  close(problem) {
    this.emit({ event: "close", problem });
  }
}

/** The session of this process. The preloaded hook opens it, and the runner's reporter finds it here. */
const current = { session: /** @type {Session | undefined} */ (undefined) };

/**
 * Makes this process the outermost runner. One that a test starts is that test's own business.
 * @returns {string | undefined} the folder for results, unless another runner has taken it
 */
function claim() {
  const folder = process.env.HYDRA_REPORT;
  delete process.env.HYDRA_REPORT;
  return folder;
}

/**
 * @param {string} runner
 * @returns {Session | undefined} a session, if this is the outermost runner
 */
function open(runner) {
  const folder = claim();
  return folder ? (current.session = new Session(folder, runner)) : undefined;
}

/**
 * Calls back with a CommonJS module's exports, if and when it has been loaded.
 * @param {RegExp} file
 * @param {(exported: any) => void} use
 */
function afterLoading(file, use) {
  const load = Reflect.get(Module.prototype, "load");
  Reflect.set(Module.prototype, "load", /** @this {Module} */ function (/** @type {string} */ name) {
    load.call(this, name);
    if (file.test(name)) use(this.exports);
  });
}

module.exports = { Session, current, claim, open, afterLoading };
