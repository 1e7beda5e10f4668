import parser from "@babel/eslint-parser";
import js from "@eslint/js";
import globals from "globals";

// Babel reads TypeScript, since typescript-eslint does not run on TypeScript 7. It does not see that a type is used,
// so finding unknown and unused names is left to tsc.
const babelOptions = { presets: [import.meta.resolve("@babel/preset-typescript").replace("file://", "")] };
const typescript = {
  files: ["**/*.ts"],
  languageOptions: { parser, parserOptions: { requireConfigFile: false, babelOptions } },
  rules: { "no-undef": "off", "no-unused-vars": "off" },
};

export default [
  { ignores: ["target/", "host/node/dist/", "host/cli/embedded/", "**/*.d.ts"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["host/cli/src/console/**"], languageOptions: { globals: globals.browser } },
  typescript,
];
