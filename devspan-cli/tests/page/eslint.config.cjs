const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  // tsc checks the names, and it sees all the page's scripts at once.
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error", "no-undef": "off" } },
  {
    files: ["**/assets/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
