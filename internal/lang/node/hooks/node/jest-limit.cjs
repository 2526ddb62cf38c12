// @ts-check
// jest's own timeout cannot end a loop that never yields. V8 can, for code that is called from a script with a
// time limit, so each test function is called that way.
"use strict";

const vm = require("vm");

/** @typedef {{name: string, test?: {fn?: Function}}} CircusEvent */

/**
 * @param {Function} body
 * @param {number} seconds
 * @returns {Function}
 */
function limited(body, seconds) {
  /**
   * @this {unknown}
   * @param {unknown[]} args
   */
  function call(...args) {
    const key = Symbol.for("hydra.test");
    Reflect.set(globalThis, key, () => body.apply(this, args));
    try {
      return vm.runInThisContext('globalThis[Symbol.for("hydra.test")]()', {
        timeout: Math.ceil(seconds * 1000),
        displayErrors: false,
      });
    } catch (error) {
      if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    }
    throw new Error(`the test did not finish within ${seconds} s`);
  }
  // jest passes a `done` callback to a function that declares a parameter.
  return Object.defineProperty(call, "length", { value: body.length });
}

/** @param {number} seconds */
function install(seconds) {
  if (!(seconds > 0)) return;
  const loadScript = require.extensions[".js"];
  require.extensions[".js"] = (loaded, file) => {
    loadScript(loaded, file);
    if (!/\/jest-environment-(node|jsdom)\/build\/index\.js$/.test(file)) return;
    const { prototype } = loaded.exports.default || loaded.exports;
    if (!prototype || prototype.handleTestEvent) return;
    /** @param {CircusEvent} event */
    prototype.handleTestEvent = ({ name, test }) => {
      if (name === "test_start" && test?.fn && test.fn.constructor.name !== "GeneratorFunction") {
        test.fn = limited(test.fn, seconds);
      }
    };
  };
}

module.exports = { install };
