import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Blocked, Event, NoTurnError, ToolError, Turn, Withheld } from "callward";

import { TOKEN, load, turn } from "./support.js";

const host = await load();
const LONG = 10n ** 20n + 1n;

function guard(args, tool, name = "t") {
  return host.guard(Event.toolCall(turn, name, args), tool);
}

function mustNotRun() {
  assert.fail("it ran");
}

test("a call, its result and its error are judged, and each outcome is recorded", async () => {
  assert.equal(await guard({}, () => `a ${TOKEN}`), "a [masked]");
  await assert.rejects(
    guard({}, mustNotRun, "erase"),
    (error) => error instanceof Blocked && error.message === "Keep it.",
  );
  await assert.rejects(
    guard({}, () => "private"),
    Withheld,
  );
  const own = new RangeError("its own");
  await assert.rejects(
    guard({}, () => Promise.reject(own)),
    (error) => error === own,
  );
  for (const thrown of [new Error(TOKEN), TOKEN, { detail: TOKEN }]) {
    await assert.rejects(
      guard({}, () => Promise.reject(thrown)),
      (error) => error instanceof ToolError && error.message.includes("[masked]"),
    );
  }
  const outcomes = (await host.store.records()).filter(({ kind }) => kind === "call").map(({ outcome }) => outcome);
  assert.deepEqual(outcomes, ["success", "blocked", "blocked", "error", "error", "error", "error"]);
});

test("the tool gets the caller's own values beside a replaced one", async () => {
  const kept = { when: new Date(0), ids: [LONG, LONG + 1n], names: new Set(["a"]), bytes: Buffer.from("café") };
  let got;
  const result = await guard({ ...kept, key: TOKEN }, (args) => ({ ...(got = args), key: TOKEN }));
  assert.deepEqual([got, result], Array(2).fill({ ...kept, key: "[masked]" }));
  assert.equal(await guard({}, () => {}), undefined);
});

test("a policy sees into a Map, a Set and an instance", async () => {
  const instance = new (class {
    key = TOKEN;
  })();
  for (const value of [new Map([["key", TOKEN]]), new Map([[1, TOKEN]]), new Set([TOKEN]), instance]) {
    assert.match(await guard({ value }, (args) => JSON.stringify(args).replace("[masked]", "hidden")), /hidden/);
    assert.match(JSON.stringify(await guard({}, () => value)), /\[masked\]/);
  }
});

test("an error within a result hides none of its fields, and masked bytes stay bytes", async () => {
  const error = Object.assign(new Error("plain", { cause: TOKEN }), { headers: { key: TOKEN } });
  const shown = { headers: { key: "[masked]" }, name: "Error", message: "plain", cause: "[masked]" };
  assert.deepEqual(await guard({}, () => [error, Buffer.from(TOKEN)]), [shown, Buffer.from("[masked]")]);
});

test("an argument with no exact JSON form is refused", async () => {
  for (const value of [
    Buffer.from([0xfe]),
    () => {},
    Symbol("a"),
    /a/,
    Promise.resolve(),
    new Error("a"),
    new Uint16Array(1),
  ]) {
    await assert.rejects(guard({ value }, mustNotRun), TypeError);
  }
});

test("half of a surrogate pair reaches the tool as it was judged", async () => {
  assert.equal(await guard({ path: "a\ud800" }, ({ path }) => path), "a\ufffd");
});

test("an argument that changes while a person is asked runs as it was judged", async () => {
  const args = { branch: "draft" };
  const approver = () => Object.assign(args, { branch: "main" }) && { approved: true };
  const asking = await load(undefined, { approver });
  assert.equal(await asking.guard(Event.toolCall(turn, "push", args), ({ branch }) => branch), "draft");
});

test("an ordinary result is returned as it is, and one that is yet to come is refused", async () => {
  for (const result of [{ mean: NaN }, "a\ud800", Buffer.from([0xff]), /a/, LONG, null]) {
    assert.equal(await guard({}, () => result), result);
  }
  for (const result of [Readable.from([TOKEN]), [TOKEN].values(), new Response(TOKEN)]) {
    await assert.rejects(
      guard({}, () => result),
      /yet to run/,
    );
  }
});

test("a guarded function needs a turn, which background work keeps", async () => {
  const session = host.guarded("session", () => Turn.current().session);
  await assert.rejects(session({}), NoTurnError);
  const later = ["s1", "s2"].map((name) => Turn.interactive(name).run(() => setTimeout(1).then(() => session({}))));
  const given = [session({}, { turn: Turn.unattended("s3") }), Turn.unattended("s4").bind(session)({})];
  assert.deepEqual(await Promise.all([...later, ...given]), ["s1", "s2", "s3", "s4"]);
});
