import js from "@eslint/js";

export default [
  { ignores: ["static/vendor"] },
  js.configs.recommended,
  {
    rules: {
      // tsc finds unknown names, and knows the browser's.
      "no-undef": "off",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: ["error", "smart"],
      "no-restricted-syntax": [
        "error",
        { selector: "TemplateLiteral TemplateLiteral", message: "rjsmin cannot minify nested template literals." },
      ],
    },
  },
];
