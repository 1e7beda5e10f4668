// What is particular to the Vercel AI SDK. tests/adapters has what every adapter must do.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ToolLoopAgent, generateText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Turn } from "callward";
import { guard } from "callward/ai";
import { z } from "zod";

import { TOKEN, load, runExample, turn } from "./support.js";

const usage = { inputTokens: {}, outputTokens: {} };

function calling(toolName, input = {}) {
  const call = { type: "tool-call", toolCallId: "c1", toolName, input: JSON.stringify(input) };
  const doGenerate = ({ prompt }) => {
    const [content, unified] =
      prompt.at(-1).role === "user" ? [call, "tool-calls"] : [{ type: "text", text: "done" }, "stop"];
    return { content: [content], finishReason: { unified }, usage, warnings: [] };
  };
  return new MockLanguageModelV4({ doGenerate });
}

function noting(ran, settings) {
  return tool({ inputSchema: z.object({}), execute: () => ran.push(Turn.current()?.session), ...settings });
}

/** Returns a model, and a way to send it messages under a policy that does this with a request's secret. */
async function conversation(action) {
  const host = await load({ "a.toml": `builtin = "secrets"\non = ["request"]\nconfig.action = "${action}"` });
  const model = calling("t");
  const send = (...messages) =>
    generateText({ ...guard({ model, tools: { t: noting([]) } }, host, { turn }), messages });
  return { host, model, send };
}

function user(content) {
  return { role: "user", content };
}

test("the manual's example pauses and resumes", async () => {
  const ran = [];
  const result = await runExample("ai", { generateText, model: calling("push"), tools: { push: noting(ran) } });
  assert.deepEqual([ran, result.text], [["s1"], "done"]);
});

test("one agent serves several turns, also with the settings that prepareCall gives", async () => {
  const ran = [];
  const host = await load();
  const prepareCall = (call) => ({ ...call, tools: { t: noting(ran) } });
  for (const settings of [{ tools: { t: noting(ran) } }, { prepareCall }]) {
    const agent = new ToolLoopAgent(guard({ model: calling("t"), ...settings }, host));
    await Promise.all(["a", "b"].map((name) => Turn.interactive(name).run(() => agent.generate({ prompt: "go" }))));
    await assert.rejects(agent.generate({ prompt: "go" }), { name: "NoTurnError" });
  }
  assert.deepEqual(ran.sort(), ["a", "a", "b", "b"]);
});

test("settings with a prepareCall are guarded where nothing calls it", async () => {
  const ran = [];
  const settings = { model: calling("erase"), tools: { erase: noting(ran) }, prepareCall: (call) => call };
  await generateText({ ...guard(settings, await load(), { turn }), prompt: "go" });
  assert.deepEqual(ran, []);
});

test("the caller's own approvals still apply, and answer nothing for callward", async () => {
  const host = await load();
  const cases = [
    ["t", { toolApproval: { t: "user-approval" } }, {}],
    ["t", { toolApproval: () => "denied" }, {}],
    ["t", {}, { needsApproval: () => true }],
    ["push", { toolApproval: () => "approved" }, {}],
  ];
  for (const [name, settings, own] of cases) {
    const ran = [];
    const guarded = guard({ model: calling(name), tools: { [name]: noting(ran, own) }, ...settings }, host, { turn });
    const { content } = await generateText({ ...guarded, prompt: "go" });
    assert.deepEqual([ran, content[1].type], [[], "tool-approval-request"]);
  }
});

test("a call does not run on a yes to a question that callward never put", async () => {
  const ran = [];
  const guarded = guard({ model: calling("push"), tools: { push: noting(ran) } }, await load(), { turn });
  const asked = [
    { type: "tool-call", toolCallId: "c1", toolName: "push", input: {} },
    { type: "tool-approval-request", approvalId: "a1", toolCallId: "c1" },
  ];
  const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId: "a1", approved: true }] };
  await generateText({
    ...guarded,
    messages: [{ role: "user", content: "go" }, { role: "assistant", content: asked }, answer],
  });
  assert.deepEqual(ran, []);
});

test("a host's approver is waited for", async () => {
  const ran = [];
  const host = await load(undefined, { approver: () => ({ approved: true }) });
  await generateText({
    ...guard({ model: calling("push"), tools: { push: noting(ran) } }, host, { turn }),
    prompt: "go",
  });
  assert.deepEqual(ran, ["s1"]);
});

test("a tool that streams gives only its last output, masked", async () => {
  async function* execute() {
    yield `first ${TOKEN}`;
    yield `last ${TOKEN}`;
  }
  const guarded = guard({ model: calling("t"), tools: { t: noting([], { execute }) } }, await load(), { turn });
  assert.equal((await generateText({ ...guarded, prompt: "go" })).toolResults[0].output, "last [masked]");
});

/** Runs until it pauses, and returns a function that resumes it with these answers to the one request. */
async function pausing(settings) {
  const messages = [{ role: "user", content: "go" }];
  const { content, responseMessages } = await generateText({ ...settings, messages });
  const { approvalId } = content.find(({ type }) => type === "tool-approval-request");
  return (...answers) => {
    const responses = answers.map((approved) => ({ type: "tool-approval-response", approvalId, approved }));
    return generateText({
      ...settings,
      messages: [...messages, ...responseMessages, { role: "tool", content: responses }],
    });
  };
}

test("a yes that is sent again answers no new question, and a no beside it wins", async () => {
  const ran = [];
  const host = await load();
  const settings = () =>
    guard({ model: calling("push"), tools: { push: noting(ran) } }, host, { turn: Turn.interactive(`s${ran.length}`) });
  const resume = await pausing(settings());
  for (let times = 0; times < 4; times++) {
    await resume(true);
  }
  await (
    await pausing(settings())
  )(true, false);
  assert.deepEqual(ran, ["s0"]);
});

test("a yes goes to its own call when two runs use one id", async () => {
  const ran = [];
  const host = await load();
  const tools = { push: tool({ inputSchema: z.object({ to: z.string() }), execute: ({ to }) => ran.push(to) }) };
  const staging = await pausing(guard({ model: calling("push", { to: "staging" }), tools }, host, { turn }));
  await pausing(guard({ model: calling("push", { to: "prod" }), tools }, host, { turn }));
  await staging(true);
  assert.deepEqual([ran, (await host.store.approvals()).map(({ status }) => status)], [["staging"], ["pending"]]);
});

test("a sibling that crosses a limit is refused, and goes ahead once approved and made again", async () => {
  const ran = [];
  const host = await load({ "a.toml": 'builtin = "limits"\nconfig.calls = [{ max = 1, result = "ask" }]' });
  const send = async (...ids) => {
    const content = ids.map((toolCallId) => ({ type: "tool-call", toolCallId, toolName: "t", input: "{}" }));
    const model = new MockLanguageModelV4({
      doGenerate: { content, finishReason: { unified: "tool-calls" }, usage, warnings: [] },
    });
    await generateText({ ...guard({ model, tools: { t: noting(ran) } }, host, { turn }), prompt: "go" });
    return ran.length;
  };
  assert.equal(await send("c1", "c2"), 1);
  await host.store.answer((await host.store.approvals())[0].id, { approved: true });
  assert.equal(await send("c3"), 2);
});

test("a tool that is swapped for another after the guard does not run", async () => {
  const ran = [];
  const guarded = guard({ model: calling("t"), tools: { t: noting([]) } }, await load(), { turn });
  await generateText({ ...guarded, tools: { t: noting(ran) }, prompt: "go" });
  assert.deepEqual(ran, []);
});

test("runs that overlap in one turn each have their own model", async () => {
  const host = await load({ "a.cel": "{}" });
  const guarded = guard({ tools: { t: noting([]) } }, host, { turn });
  const run = (modelId) =>
    generateText({ ...guarded, model: Object.assign(calling("t", {}), { modelId }), prompt: "go" });
  await Promise.all([run("cheap"), run("good")]);
  const calls = (await host.store.records()).filter(({ type }) => type === "tool_call");
  assert.deepEqual(calls.map(({ context }) => context.model).sort(), ["cheap", "good"]);
});

test("a schema's transform is judged, and is no fault", async () => {
  const host = await load();
  const inputSchema = z.object({ count: z.string().transform(Number), id: z.number().transform(String) });
  const tools = { t: tool({ inputSchema, execute: (input) => input }) };
  const { toolResults } = await generateText({
    ...guard({ model: calling("t", { count: "2", id: 7 }), tools }, host, { turn }),
    prompt: "go",
  });
  assert.deepEqual(toolResults[0].output, { count: 2, id: "7" });
});

test("a request before a prefill is judged, and one that was stopped is withheld afterwards", async () => {
  const { model, send } = await conversation("deny");
  const [bad, reply, fine] = [user(TOKEN), { role: "assistant", content: "Well," }, user("hello")];
  await assert.rejects(send(bad, reply), { name: "Blocked" });
  await send(bad, fine);
  await send(bad, fine, reply, fine);
  assert.deepEqual(
    model.doGenerateCalls.map(({ prompt }) => prompt[0].content[0].text),
    Array(2).fill("[withheld by callward]"),
  );
});

test("the text beside a call is masked, since it may be the answer", async () => {
  const host = await load({ "a.toml": 'builtin = "secrets"\non = ["response"]\nconfig.action = "mask"' });
  const content = [
    { type: "text", text: TOKEN },
    { type: "tool-call", toolCallId: "c1", toolName: "t", input: "{}" },
  ];
  const model = new MockLanguageModelV4({
    doGenerate: { content, finishReason: { unified: "tool-calls" }, usage, warnings: [] },
  });
  assert.equal(
    (await generateText({ ...guard({ model, tools: { t: noting([]) } }, host, { turn }), prompt: "go" })).text,
    "[masked]",
  );
});

test("whatever a tool throws is masked as the model would read it", async () => {
  const host = await load();
  for (const thrown of [{ toJSON: () => TOKEN }, Object.assign(new Error("plain"), { toString: () => TOKEN })]) {
    const guarded = guard(
      { model: calling("t"), tools: { t: noting([], { execute: () => Promise.reject(thrown) }) } },
      host,
      { turn },
    );
    const told = JSON.stringify((await generateText({ ...guarded, prompt: "go" })).responseMessages);
    assert.deepEqual([told.includes("[masked]"), told.includes(TOKEN)], [true, false]);
  }
});

test("an earlier request that was asked about is withheld, unless it went ahead on a yes", async () => {
  const { host, model, send } = await conversation("ask");
  const [asked, reply, next] = [user(TOKEN), { role: "assistant", content: "Sorry." }, user("hello")];
  const { decision } = await send(asked).catch((error) => error);
  await send(asked, reply, next);
  await host.store.answer(decision.approval.id, { approved: true });
  await send(asked);
  await send(asked, reply, next);
  assert.deepEqual(
    model.doGenerateCalls.map(({ prompt }) => prompt[0].content[0].text),
    ["[withheld by callward]", TOKEN, TOKEN],
  );
});

test("an attachment taints the session for flow", async () => {
  const file = { type: "file", data: new Uint8Array([1]), mediaType: "application/pdf" };
  const counts = [];
  for (const part of [{ type: "text", text: "go" }, file]) {
    const ran = [];
    const host = await load({ "flow.toml": 'builtin = "flow"' });
    const settings = guard({ model: calling("t"), tools: { t: noting(ran) } }, host, { turn });
    await generateText({ ...settings, messages: [user([part])] });
    counts.push(ran.length);
  }
  assert.deepEqual(counts, [1, 0]);
});
