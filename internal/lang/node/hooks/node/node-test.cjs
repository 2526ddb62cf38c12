// @ts-check
// Node's own runner sends its results through a readable stream, whichever reporter shows them, and whether it is
// started by `node --test`, by a test file or by another tool. Adding a reporter would work for the first alone.
"use strict";

const { EventEmitter } = require("events");
const { Readable } = require("stream");
const { open } = require("./session.cjs");

/**
 * @typedef {{name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown, message?: string,
 *   details?: {type?: string, error?: Error & {failureType?: string, cause?: unknown}}}} TestEvent
 */

function install() {
  /** @type {ReturnType<typeof open>} */
  let session;
  /** @type {unknown} */
  let stream;
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, string>} what each file wrote to standard error, which tells why it did not load */
  const errors = new Map();

  /** @type {(type: string, test: TestEvent) => void} */
  const record = (type, test) => {
    const file = (test.file ?? process.argv[1] ?? "").replace(/^file:\/\//, "");
    if (type === "test:start") titles.splice(test.nesting, Infinity, test.name);
    if (type === "test:stderr") errors.set(file, ((errors.get(file) ?? "") + test.message).slice(-8000));
    if (type !== "test:pass" && type !== "test:fail") return;
    const error = test.details?.error;
    const failed = type === "test:fail" && !test.todo;
    const message = String(Object(error?.cause).stack ?? error?.cause ?? error?.message ?? "");
    const path = [...titles.slice(0, test.nesting), test.name];
    if (test.nesting === 0 && /\.[cm]?[jt]sx?$/.test(test.name) && (file.endsWith(test.name) || test.name.startsWith("/"))) {
      const whole = test.name.startsWith("/") ? test.name : file;
      if (failed && error?.failureType !== "subtestsFailed") session?.report(whole, [], "errored", errors.get(whole) ?? message);
    } else if (test.details?.type !== "suite") {
      session?.report(file, path, failed ? "failed" : test.skip || test.todo ? "skipped" : "passed", message);
    } else if (failed && error?.failureType !== "subtestsFailed") {
      session?.report(file, path, "errored", message);
    }
  };

  /**
   * @this {Readable}
   * @param {[string | symbol, ...TestEvent[]]} args
   */
  function emit(...args) {
    const [type, test] = args;
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      if (!stream) {
        stream = this;
        session = open("node:test");
        // The root's plan is the last event of a run that reached its end.
        this.on("test:plan", (/** @type {TestEvent} */ plan) => plan.nesting === 0 && !plan.file && session?.close(""));
      }
      if (stream === this) record(type, test);
    }
    return EventEmitter.prototype.emit.apply(this, args);
  }
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
}

module.exports = { install };
