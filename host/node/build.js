// Builds the addon and the `callward` command, and copies them to `native/`.
// CALLWARD_CARGO_FLAGS takes the place of the flags that choose the packages and the profile.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";

const folder = join(import.meta.dirname, "native");
const flags = process.env.CALLWARD_CARGO_FLAGS ?? "--release --package callward-node --package callward-cli";
const build = ["build", "--locked", "--message-format=json-render-diagnostics", ...flags.split(" ")];
const messages = execFileSync("cargo", build, {
  cwd: import.meta.dirname,
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const line of messages.trim().split("\n")) {
  const { reason, target, executable, filenames } = JSON.parse(line);
  if (reason === "compiler-artifact" && target.name === "callward_node") {
    copyFileSync(filenames[0], join(folder, `${process.platform}-${process.arch}.node`));
  } else if (reason === "compiler-artifact" && target.name === "callward" && executable) {
    copyFileSync(executable, join(folder, "callward"));
  }
}
