// These tests run on the packed package, installed outside the checkout.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { Event, Host, Turn } from "callward";

export const turn = Turn.interactive("s1");
export const TOKEN = "ghp_" + "k9Xq2LmN7vB4cD8fG1hJ5pR3sT6wY0zA2eU4";

export const TOOLS = `
event.type == "tool_call"
  ? (event.tool.name == "erase" ? {"result": "DENY", "reason": "Keep it."} :
     event.tool.name == "push" ? {"result": "ASK", "reason": "Sure?"} : {})
  : event.type == "tool_result" && event.data.result == "private" ? {"result": "DENY", "reason": "Private."} : {}`;
export const MASKS = 'builtin = "secrets"\non = ["tool_call", "tool_result"]\nconfig.action = "mask"';

/** Over the long list of `SLOW_CALL`, this runs until it is stopped. */
export const SPINS = {
  "a.cel": "cel.bind(l, event.data.arguments.l, l.all(a, l.all(b, l.all(c, l.all(d, a + b + c + d >= 0))))) ? {} : {}",
  "a.toml": "fuel = 1_000_000_000_000_000\ntimeout = '1h'",
};
export const SLOW_CALL = Event.toolCall(turn, "t", { l: Array(1000).fill(1) });

const scratch = mkdtempSync(join(tmpdir(), "callward-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** Writes these files into the folder `policies` of a new project, and returns that folder's path. */
export function folder(files = { "a.cel": TOOLS, "b.toml": MASKS }) {
  const path = join(mkdtempSync(join(scratch, "project-")), "policies");
  mkdirSync(path);
  Object.entries(files).forEach(([name, text]) => writeFileSync(join(path, name), text));
  return path;
}

export function load(files, options) {
  return Host.load(folder(files), options);
}

/** Returns the first truthy value of `probe`, which has 30 seconds to give one. */
export async function eventually(probe) {
  for (let tries = 0; tries < 3000; tries++) {
    const found = await probe();
    if (found) {
      return found;
    }
    await setTimeout(10);
  }
  assert.fail("it never happened");
}

/** Returns the first block of a page of the manual that is in this language and starts so. */
export function example(page, language, start = "") {
  const text = readFileSync(join(process.env.CALLWARD_TEST_DOCS, page), "utf8");
  const fence = "```";
  const begins = text.indexOf(`${fence}${language}\n${start}`);
  assert.notEqual(begins, -1);
  return text.slice(text.indexOf("\n", begins) + 1, text.indexOf(`${fence}\n`, begins + 1));
}

/** Runs an adapter's example from the manual with these names, and returns its `result`. */
export async function runExample(module, names) {
  const source = example("adapters.md", "js", `import { guard } from "callward/${module}"`);
  assert.ok(source.trimEnd().split("\n").length <= 10);
  Object.assign(globalThis, { Host, turn, askAPerson: () => true }, names);
  process.chdir(join(folder(), ".."));
  const path = join(import.meta.dirname, `example-${module}.js`);
  writeFileSync(path, `${source}export { result };`);
  try {
    return (await import(path)).result;
  } finally {
    rmSync(path);
  }
}
