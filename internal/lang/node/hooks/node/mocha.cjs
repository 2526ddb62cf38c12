// @ts-check
// Listens to mocha's runner, so the project's own reporter stays, however mocha was started.
"use strict";

const { open, afterLoading } = require("./session.cjs");

/**
 * @typedef {{file?: string, type?: string, title: string, parent?: {file?: string}, titlePath?(): string[], fullTitle(): string}} Runnable
 * @typedef {{on(event: string, listener: (test: Runnable, error: Error) => void): void}} Runner
 * @typedef {{options: {grep?: unknown}, bail(on: boolean): void, grep(pattern: RegExp): void}} Mocha
 * @typedef {import("./session.cjs").Session} Session
 */

/** @param {unknown} error */
function explain(error) {
  const { stack = "", message = String(error), actual, expected } = Object(error);
  const text = String(stack).includes(message) ? String(stack) : `${message}\n${stack}`;
  const simple = (/** @type {unknown} */ value) => ["string", "number", "boolean"].includes(typeof value);
  return simple(actual) && simple(expected) ? `${text}\nactual: ${actual}\nexpected: ${expected}` : text;
}

/**
 * @param {Session} session
 * @param {Runner} runner
 */
function listen(session, runner) {
  /** @type {(test: Runnable, status: Parameters<Session["report"]>[2], message?: string) => void} */
  const report = (test, status, message = "") =>
    session.report(test.file ?? test.parent?.file ?? "", test.titlePath?.() ?? [test.fullTitle()], status, message);
  runner.on("pass", (test) => report(test, "passed"));
  runner.on("pending", (test) => report(test, "skipped"));
  runner.on("fail", (test, error) => report(test, test.type === "hook" ? "errored" : "failed", explain(error)));
  runner.on("end", () => session.close(""));
}

function install() {
  afterLoading(/\/node_modules\/mocha\/lib\/mocha\.c?js$/, (exported) => {
    const { prototype } = exported.default ?? exported;
    const { run, loadFilesAsync } = prototype;
    /** @type {WeakMap<Mocha, Session | undefined>} */
    const sessions = new WeakMap();
    /** @param {Mocha} mocha */
    const sessionOf = (mocha) => {
      if (!sessions.has(mocha) && sessions.set(mocha, open("mocha")).get(mocha)) {
        mocha.bail(false);
        if (process.env.HYDRA_ONLY && !mocha.options.grep) mocha.grep(new RegExp(process.env.HYDRA_ONLY));
      }
      return sessions.get(mocha);
    };
    /** @type {(session: Session | undefined, error: unknown) => never} */
    const failToLoad = (session, error) => {
      session?.report("", ["loading the test files"], "errored", explain(error));
      session?.close("mocha could not load a test file, so no test ran");
      throw error;
    };
    if (loadFilesAsync) {
      prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...args) {
        const session = sessionOf(this);
        return loadFilesAsync.apply(this, args).catch((/** @type {unknown} */ error) => failToLoad(session, error));
      };
    }
    prototype.run = function (/** @type {unknown[]} */ ...args) {
      const session = sessionOf(this);
      try {
        const runner = run.apply(this, args);
        if (session) listen(session, runner);
        return runner;
      } catch (error) {
        failToLoad(session, error);
      }
    };
  });
}

module.exports = { install };
