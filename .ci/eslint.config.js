import js from "@eslint/js";
import globals from "globals";

export default [{ ignores: ["target/", "host/cli/embedded/"] }, js.configs.recommended, { languageOptions: { globals: globals.node } }];
