// The settings of jco's bundler.

import { SourceMap } from "node:module";
import { basename, dirname, resolve } from "node:path";

// The SDK's own files, packages and data are left out of an exception's place.
const NOT_THE_AUTHORS = /[/\\](callward-policy|node_modules)[/\\]|\.json$/;

/** Adds to the bundle which of the author's lines each of its own came from. */
const origins = {
  name: "origins",
  generateBundle(_, bundle) {
    for (const chunk of Object.values(bundle).filter((file) => file.type === "chunk")) {
      const map = new SourceMap(JSON.parse(chunk.map.toString()));
      const places = {};
      for (const [index, text] of chunk.code.split("\n").entries()) {
        const { generatedLine, originalSource, originalLine } = map.findEntry(index, text.length);
        if (generatedLine === index && !NOT_THE_AUTHORS.test(originalSource)) {
          places[index + 1] = `${basename(originalSource)}:${originalLine + 1}`;
        }
      }
      chunk.code += `\nglobalThis.callwardOrigins = ${JSON.stringify(places)};\n`;
      delete bundle[chunk.sourcemapFileName];
    }
  },
};

export default {
  // The host provides these modules.
  external: [/^callward:/],
  resolve: { extensionAlias: { ".js": [".js", ".ts"] } },
  output: { sourcemap: "hidden", sourcemapPathTransform: (path, map) => resolve(dirname(map), path) },
  plugins: [origins],
};
