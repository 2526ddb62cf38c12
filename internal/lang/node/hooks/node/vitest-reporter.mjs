// @ts-check
import { createRequire } from "node:module";

/** @type {typeof import("./session.cjs")} */
const { current } = createRequire(import.meta.url)("./session.cjs");

/**
 * @typedef {{message?: string, stack?: string, diff?: string}} Failure
 * @typedef {{name: string, mode: string, fails?: boolean, tasks?: Task[], result?: {state: string, errors?: Failure[]}}} Task
 * @typedef {Task & {filepath: string}} TestFile
 */

/** @param {readonly Failure[]} errors */
const explain = (errors) => errors.map((error) => [error.stack || error.message, error.diff].join("\n")).join("\n");

export default class VitestReporter {
  reported = false;
  unfinished = 0;

  /**
   * @param {string} file
   * @param {string[]} titles
   * @param {Task} task a file, a describe block or a test
   */
  visit(file, titles, task) {
    const { state = task.mode, errors = [] } = task.result ?? {};
    if (task.tasks) {
      for (const child of task.tasks) this.visit(file, [...titles, child.name], child);
      if (errors.length > 0) current.session?.report(file, titles, "errored", explain(errors));
    } else if (state === "run" || state === "queued") {
      this.unfinished++;
    } else {
      const status = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
      current.session?.report(file, titles, status, explain(errors));
    }
  }

  /**
   * Called up to vitest 3.
   * @param {TestFile[]} files
   * @param {readonly Failure[]} errors
   */
  onFinished(files = [], errors = []) {
    if (this.reported) return;
    this.reported = true;
    for (const file of files) this.visit(file.filepath, [], file);
    if (errors.length > 0) current.session?.close(`vitest met an error outside any test: ${errors[0].message}`);
    else current.session?.close(this.unfinished > 0 ? `vitest did not finish ${this.unfinished} tests` : "");
  }

  /**
   * Called from vitest 3.
   * @param {{task: TestFile}[]} modules
   * @param {readonly Failure[]} errors
   */
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }
}
