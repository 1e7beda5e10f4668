import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { ApprovalError, Event, Host, LoadError, Store, StoreError, Turn } from "callward";

import { TOOLS, eventually, example, folder, load, turn } from "./support.js";

const COUNTS = '{"result": "ABSTAIN", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}';
const push = Event.toolCall(turn, "push");

test("the manual's example runs on the folder that the package's command makes", () => {
  const policies = join(folder({}), "policies");
  execFileSync(join(import.meta.dirname, "node_modules/.bin/callward"), ["init", policies]);
  const source = example("node.md", "js").replace('"policies"', JSON.stringify(policies));
  const options = { cwd: import.meta.dirname, encoding: "utf8" };
  assert.equal(
    execFileSync(process.execPath, ["--input-type=module", "-e", source], options),
    example("node.md", "text"),
  );
});

test("it can be required", () => {
  assert.equal(createRequire(import.meta.url)("callward").Host, Host);
});

test("a bad folder, store or option has its own error", async () => {
  await assert.rejects(
    load({ "a.cel": "\nevnt.x" }),
    (error) => error instanceof LoadError && /a\.cel:2/.test(error.message),
  );
  const policies = folder({ "a.cel": TOOLS, "README.md": "This is not a database. ".repeat(100) });
  await assert.rejects(Host.load(policies, { store: join(policies, "README.md") }), StoreError);
  for (const options of [{ runtime_asks: true }, { store: 1 }, { approver: "yes" }, { watch: "yes" }]) {
    await assert.rejects(Host.load(policies, options), TypeError);
  }
  await assert.rejects((await Store.open()).records({ result: "maybe" }), /maybe/);
});

test("an event is an Event, a plain object or text, and only an ALLOW is allowed", async () => {
  const host = await Host.load(pathToFileURL(folder()));
  const events = [
    Event.toolCall(turn, "read"),
    { type: "tool_call", data: { name: "push" } },
    '{"type": "tool_call", "data": {"name": "erase"}}',
  ];
  const decisions = await Promise.all(events.map((event) => host.evaluate(event)));
  assert.deepEqual(
    decisions.map(({ result, allowed }) => [result, allowed]),
    [
      ["ALLOW", true],
      ["ASK", false],
      ["DENY", false],
    ],
  );
});

test("a malformed event is denied", async () => {
  const host = await load();
  const loop = [];
  loop.push(loop, loop);
  const calls = [NaN, loop, "x".repeat(17 << 20)].map((value) => Event.toolCall(turn, "t", { value }));
  for (const event of [undefined, null, 1, [], {}, "{", '{"type": "request", "type": "request"}', ...calls]) {
    for (const { cause } of [await host.evaluate(event), (await host.dryRun(event)).decision]) {
      assert.match(cause, /invalid_event|too_large/);
    }
  }
});

test("an event with no context is judged in the current turn", async () => {
  const host = await load();
  const event = { type: "tool_call", data: { name: "push" } };
  const job = Turn.unattended("s2");
  assert.equal((await job.run(() => host.evaluate(event))).cause, "no_approver");
  assert.equal((await job.run(() => host.evaluate({ ...event, context: turn }))).result, "ASK");
});

test("a turn is a value", () => {
  const made = Turn.unattended("s1", { actor: "op", tenant: 7 }).child("worker").background();
  const context = {
    session: "s1",
    interactive: false,
    actor: { run_as: "op" },
    tenant: 7,
    agents: ["root", "worker"],
    background: true,
  };
  assert.deepEqual(new Turn(structuredClone(made.toJSON())).toJSON(), context);
  assert.throws(() => new Turn({ session: "s1" }), /interactive/);
  assert.throws(() => Turn.interactive(undefined), /session/);
});

test("approvals, records and sessions through a second store", async () => {
  const path = join(folder({}), "s.db");
  const host = await load(undefined, { store: path });
  const store = await Store.open(path);
  const call = Event.toolCall(turn.replace({ actor: "op" }), "push");
  const { id } = (await host.evaluate(call)).approval;
  assert.deepEqual(await store.approvals(), [await store.approval(id)]);
  await store.answer(id, { approved: true, by: "op", remember: "tool", seconds: 3600 });
  await store.widen(id);
  assert.equal((await host.evaluate(Event.toolCall(Turn.unattended("s2", { actor: "op" }), "push"))).cause, "approved");
  await store.revoke(id);
  await assert.rejects(store.answer(id, { approved: false }), ApprovalError);
  assert.deepEqual([await store.remembered(), (await host.evaluate(call)).result], [[], "ASK"]);
  assert.deepEqual(
    (await store.records({ result: "allow", since: new Date(0) })).map(({ session }) => session),
    ["s2"],
  );
  await store.endSession("s1");
  assert.deepEqual([await store.approvals(), await store.pruneRecords(new Date(Date.now() + 1e6))], [[], 6]);
  assert.equal(await store.expireSessions(3600), 0);
});

test("dry runs, explaining and confirming", async () => {
  const host = await load({ "a.cel": COUNTS, "b.cel": TOOLS }, { runtimeAsks: true });
  assert.deepEqual((await host.dryRun(push, { policies: { a: { n: 2 } } })).state.policies, { a: { n: 3 } });
  assert.equal((await host.explain(push)).policies[1].result, "ASK");
  assert.deepEqual([await host.confirm(push), await host.confirm(push)], [true, false]);
  assert.deepEqual(
    (await host.policies()).map(({ name }) => name),
    ["a", "b"],
  );
});

test("an approver is waited for, in the caller's turn", async () => {
  const approvers = [
    [async () => ({ approved: Turn.current() === turn }), "approved"],
    [() => ({ approved: false }), "rejected"],
    [() => Promise.reject(new Error("no network")), "undelivered"],
    [() => true, "undelivered"],
    [() => ({ approved: "yes" }), "undelivered"],
  ];
  for (const [approver, cause] of approvers) {
    const host = await load(undefined, { approver });
    assert.equal((await turn.run(() => host.settle(push))).cause, cause);
  }
});

test("an approver is told when someone else has answered", async () => {
  let signal;
  const approver = async ({ id }, options) => {
    signal = options.signal;
    await host.store.answer(id, { approved: true });
    await new Promise(() => {});
  };
  const host = await load(undefined, { approver });
  assert.equal(await host.guard(push, () => signal.aborted), true);
});

test("a watched folder is reloaded, and a broken one is reported", async () => {
  const policies = folder({ "a.cel": "{}" });
  const host = await Host.load(policies, { watch: true });
  writeFileSync(join(policies, "b.cel"), "(");
  assert.match((await host.reload()).problems[0], /b\.cel/);
  writeFileSync(join(policies, "b.cel"), TOOLS);
  await eventually(async () => (await host.evaluate(push)).result === "ASK");
  assert.deepEqual((await host.status()).problems, []);
});
