const { configs } = require("../../.tools/node/node_modules/@eslint/js");

module.exports = [
  configs.recommended,
  { languageOptions: { globals: { process: "readonly", __dirname: "readonly" } } },
];
