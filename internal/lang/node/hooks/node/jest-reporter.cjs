// @ts-check
"use strict";

const { current } = require("./session.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string, failureMessages: string[], failing?: boolean}} Assertion
 * @typedef {{testFilePath: string, testResults: Assertion[], testExecError?: unknown, failureMessage?: string}} FileResult
 */

module.exports = class JestReporter {
  files = 0;

  /**
   * @param {unknown} _test
   * @param {FileResult} result
   */
  onTestResult(_test, result) {
    this.files++;
    for (const test of result.testResults) {
      const passed = test.status === "passed" && !test.failing;
      const status = test.status === "failed" ? "failed" : passed ? "passed" : "skipped";
      const titles = [...test.ancestorTitles, test.title];
      current.session?.report(result.testFilePath, titles, status, test.failureMessages.join("\n"));
    }
    if (result.testExecError) {
      current.session?.report(result.testFilePath, [], "errored", result.failureMessage || "");
    }
  }

  /**
   * @param {unknown} _contexts
   * @param {{numTotalTestSuites: number}} totals
   */
  onRunComplete(_contexts, totals) {
    const found = totals.numTotalTestSuites;
    current.session?.close(this.files < found ? `jest found ${found} test files but finished only ${this.files}` : "");
  }
};
