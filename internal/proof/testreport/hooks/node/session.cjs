// @ts-check
"use strict";

const fs = require("fs");
const path = require("path");

const WORKSPACE = "/workspace";

/** One run of a test runner, written as JSON lines while it happens, so that a crash loses nothing. */
class Session {
  /**
   * @param {string} folder
   * @param {string} runner
   */
  constructor(folder, runner) {
    this.file = path.join(folder, `${String(process.pid).padStart(8, "0")}.jsonl`);
    this.emit({ event: "open", runner });
  }

  /** @param {Record<string, string>} event */
  emit(event) {
    fs.appendFileSync(this.file, JSON.stringify(event) + "\n");
  }

  /**
   * @param {string} file an absolute path
   * @param {string[]} titles the describe path and the test's name; empty for the file as a whole
   * @param {"passed" | "failed" | "errored" | "skipped"} status
   * @param {string} message
   */
  report(file, titles, status, message) {
    const name = path.relative(WORKSPACE, file);
    const id = titles.length > 0 ? `${name}::${titles.join(" > ")}` : name;
    this.emit({ event: "case", id, file: name, status, message: message.slice(0, 8000) });
  }

  /** @param {string} problem */
  close(problem) {
    this.emit({ event: "close", problem });
  }
}

/** The session of this process. The preloaded hook opens it, and the runner's reporter finds it here. */
const current = { session: /** @type {Session | undefined} */ (undefined) };

module.exports = { Session, current };
