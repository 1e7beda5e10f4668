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
