import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { Event, Store } from "callward";

import { SLOW_CALL, SPINS, eventually, folder, load, turn } from "./support.js";

/** Starts a guarded tool that never returns, and then does `whileItRuns`. */
function stuckProgram(policies, store, whileItRuns) {
  return `import(${JSON.stringify(import.meta.resolve("callward"))}).then(async ({ Host }) => {
    const host = await Host.load(${JSON.stringify(policies)}, { store: ${JSON.stringify(store)}, watch: true });
    await host.guard({ type: "tool_call", data: { name: "t" } }, () => new Promise(() => ${whileItRuns}));
  })`;
}

async function outcomesIn(path) {
  const records = await (await Store.open(path)).records();
  return records.filter(({ kind }) => kind === "call").map(({ outcome }) => outcome);
}

test("timers, files and child processes go on while policies spin, and a signal stops those", async () => {
  const host = await load(SPINS);
  const stop = new AbortController();
  const judging = Array.from({ length: 6 }, () =>
    host.evaluate(SLOW_CALL, { signal: stop.signal }).catch((error) => error),
  );
  await setTimeout(100);
  await stat(".");
  execFileSync("true");
  stop.abort("enough");
  assert.deepEqual(await Promise.all(judging), Array(6).fill("enough"));
  await eventually(async () => (await host.store.records({ cause: "timeout" })).length === 6);
});

test("a signal stops the wait for an approver or a tool, and the call is on record", async () => {
  for (const [name, outcome] of [
    ["push", "blocked"],
    ["t", "error"],
  ]) {
    const stop = new AbortController();
    const hang = () => new Promise(() => stop.abort());
    const host = await load(undefined, { approver: hang });
    await assert.rejects(host.guard(Event.toolCall(turn, name), hang, { signal: stop.signal }), { name: "AbortError" });
    assert.equal((await host.store.records()).at(-1).outcome, outcome);
  }
});

test("a signal that is aborted already, or is not one, judges nothing", async () => {
  const host = await load();
  await assert.rejects(host.evaluate(SLOW_CALL, { signal: AbortSignal.abort() }), { name: "AbortError" });
  await assert.rejects(host.evaluate(SLOW_CALL, { signal: new AbortController() }), TypeError);
  assert.deepEqual(await host.store.records(), []);
});

test("a thousand guards take a handful of threads", async () => {
  const host = await load();
  const countThreads = () => readdirSync("/proc/self/task").length;
  const before = countThreads();
  const waiting = [];
  const tool = () =>
    new Promise((resolve) => waiting.push(resolve) === 1000 && waiting.forEach((each) => each(countThreads())));
  const counts = await Promise.all(Array.from({ length: 1000 }, () => host.guard(Event.toolCall(turn, "t"), tool)));
  assert.ok(Math.max(...counts) - before <= 16);
});

test("workers share a store, and one that is terminated leaves its record", async () => {
  const policies = folder();
  const store = join(policies, "../s.db");
  const program = stuckProgram(policies, store, 'require("node:worker_threads").parentPort.postMessage("running")');
  const run = async () => {
    const worker = new Worker(program, { eval: true });
    await once(worker, "message");
    await worker.terminate();
  };
  for (let round = 0; round < 5; round++) {
    await Promise.all([run(), run(), run(), run()]);
  }
  assert.deepEqual(await outcomesIn(store), Array(20).fill("error"));
});

test("a process that exits leaves its record, and a host keeps none alive", async () => {
  const policies = folder();
  const store = join(policies, "../s.db");
  execFileSync(process.execPath, ["-e", stuckProgram(policies, store, "process.exit()")]);
  execFileSync(process.execPath, ["-e", stuckProgram(policies, store, "0").replace("new Promise", "String")]);
  assert.deepEqual(await outcomesIn(store), ["error", "success"]);
});

test("the program's own WebAssembly still traps as it should", async () => {
  await (await load()).evaluate(SLOW_CALL);
  // (module (memory 1) (func (export "f") (drop (i32.load (i32.const -1)))))
  const bytes = Buffer.from(
    "0061736d01000000010401600000030201000503010001070501016600000a0a010800417f2802001a0b",
    "hex",
  );
  assert.throws((await WebAssembly.instantiate(bytes)).instance.exports.f, WebAssembly.RuntimeError);
});
