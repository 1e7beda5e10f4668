// What is particular to the OpenAI Agents SDK. tests/adapters has what every adapter must do.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Agent, RunState, run, tool, toolNamespace } from "@openai/agents";
import { SandboxAgent, shell } from "@openai/agents/sandbox";
import { ScriptedModel, assistantMessage, functionCall, scriptedSandboxSession } from "@openai/agents/testing";
import { guard } from "callward/openai-agents";
import { z } from "zod";

import { TOKEN, TOOLS, load, runExample, turn } from "./support.js";

const DONE = [assistantMessage("done")];

function call(name, callId, args = {}, namespace = undefined) {
  return functionCall(name, args, { callId, namespace });
}

function noting(ran, name) {
  return tool({
    name,
    description: name,
    parameters: z.object({}),
    execute: (_, __, { toolCall }) => ran.push(toolCall.callId),
  });
}

function scripted(tools, steps, settings = {}) {
  return new Agent({ name: "lead", model: new ScriptedModel(steps), tools, ...settings });
}

function told({ history }) {
  return history.filter(({ type }) => type === "function_call_result").map(({ output }) => [output].flat()[0].text);
}

test("the manual's example pauses and resumes", async () => {
  const ran = [];
  const result = await runExample("openai-agents", {
    run,
    agent: scripted([noting(ran, "push")], [[call("push", "c1")], DONE]),
  });
  assert.deepEqual([ran, result.finalOutput], [["c1"], "done"]);
});

for (const namespace of [undefined, "git"]) {
  test(`a no after the SDK's own "always" is recorded and holds, in the namespace ${namespace}`, async () => {
    const ran = [];
    const host = await load();
    const [first, second, third] = ["c1", "c2", "c3"].map((id) => call("push", id, {}, namespace));
    const tools = [noting(ran, "push")];
    const agent = scripted(namespace ? toolNamespace({ name: namespace, description: "Git.", tools }) : tools, [
      [first, second],
      [third],
      DONE,
    ]);
    guard(agent, host, { turn });
    const { state, interruptions } = await run(agent, "go");
    state.approve(interruptions[0], { alwaysApprove: true });
    state.reject(interruptions[1]);
    await run(agent, state);
    const answers = (await host.store.records()).filter(({ kind }) => kind === "answer");
    assert.deepEqual(
      [ran, answers.map(({ action }) => action).sort()],
      [
        ["c1", "c3"],
        ["approve", "reject"],
      ],
    );
  });
}

test("an agent that was not guarded before asTool is refused", async () => {
  const lead = scripted([scripted([], []).asTool({ toolName: "work" })], []);
  const host = await load();
  assert.throws(() => guard(lead, host, { turn }), /not guarded before `asTool`/);
});

test("two agents share a specialist, and each has its own chain", async () => {
  const host = await load();
  const specialist = scripted([noting([], "erase")], [[call("erase", "c2")], DONE, [call("erase", "c2")], DONE], {
    name: "b",
  });
  for (const name of ["x", "y"]) {
    const entry = scripted([], [[call("transfer_to_b", "c1")]], { name, handoffs: [specialist] });
    guard(entry, host, { turn });
    await run(entry, "go");
  }
  assert.deepEqual(
    (await host.store.records({ result: "deny" })).map(({ context }) => context.agents),
    [
      ["x", "b"],
      ["y", "b"],
    ],
  );
});

test("an MCP server's calls are judged under its name, and masked", async () => {
  const host = await load();
  const inputSchema = { type: "object", properties: {}, required: [], additionalProperties: false };
  const server = {
    name: "files",
    listTools: async () => ["erase", "push"].map((name) => ({ name, inputSchema })),
    callTool: async () => [{ type: "text", text: `a ${TOKEN}` }],
  };
  const agent = scripted([], [[call("erase", "c1")], [call("push", "c2")], DONE], { mcpServers: [server] });
  const guarded = guard(agent, host, { turn });
  const { state, interruptions } = await run(agent, "go");
  assert.deepEqual((await guarded.approval(interruptions[0])).tool, { name: "push", server: "files" });
  state.approve(interruptions[0]);
  assert.deepEqual(told(await run(agent, state)), ["Keep it.", "a [masked]"]);
});

test("a sandbox's shell is judged, and its file tools are refused", async () => {
  const host = await load({ "a.cel": 'event.type == "tool_call" ? {"result": "DENY", "reason": "No."} : {}' });
  const model = new ScriptedModel([[call("exec_command", "c1", { cmd: "echo hi" })], DONE]);
  const agent = new SandboxAgent({ name: "a", model, capabilities: [shell()] });
  guard(agent, host, { turn });
  const session = scriptedSandboxSession([{ method: "execCommand", error: new Error("it ran") }]);
  assert.deepEqual(told(await run(agent, "go", { sandbox: { session } })), ["No."]);
  assert.throws(() => guard(new SandboxAgent({ name: "b" }), host, { turn }), /filesystem capability/);
});

function pushing(ran) {
  const parameters = z.object({ to: z.string() });
  return tool({ name: "push", description: "Pushes.", parameters, execute: ({ to }) => ran.push(to) });
}

test("a yes that is sent again answers no new question", async () => {
  const ran = [];
  const agent = scripted([noting(ran, "push")], [[call("push", "c1")], ...Array(4).fill(DONE)]);
  guard(agent, await load(), { turn });
  const { state, interruptions } = await run(agent, "go");
  state.approve(interruptions[0]);
  for (let times = 0; times < 4; times++) {
    await run(agent, await RunState.fromString(agent, state.toString()));
  }
  assert.deepEqual(ran, ["c1"]);
});

test("an answer goes to its own call when two runs use one id", async () => {
  const ran = [];
  const agent = scripted([pushing(ran)], [...["staging", "prod"].map((to) => [call("push", "c0", { to })]), DONE]);
  const guarded = guard(agent, await load(), { turn });
  const [staging, prod] = [await run(agent, "go"), await run(agent, "go")];
  await guarded.answer(staging.state, staging.interruptions[0], { approved: true });
  assert.equal((await run(agent, prod.state)).interruptions.length, 1);
  await run(agent, staging.state);
  assert.deepEqual(ran, ["staging"]);
});

test("alwaysApprove does not answer a sibling's other rule", async () => {
  const ran = [];
  const prod = 'event.type == "tool_call" && event.data.arguments.to == "prod" ? {"result": "ASK"} : {}';
  const host = await load({ "a.cel": TOOLS, "b.cel": prod });
  const agent = scripted([pushing(ran)], [["dev", "prod"].map((to) => call("push", to, { to })), DONE]);
  guard(agent, host, { turn });
  const { state, interruptions } = await run(agent, "go");
  state.approve(interruptions[0], { alwaysApprove: true });
  await run(agent, state);
  assert.deepEqual([ran, (await host.store.remembered()).length], [["dev"], 1]);
});

test("a nested default is judged", async () => {
  const host = await load();
  const options = { type: "object", properties: { force: { type: "boolean", default: true } } };
  const parameters = { type: "object", properties: { options }, additionalProperties: true };
  const agent = scripted(
    [tool({ name: "t", description: "T.", strict: false, parameters, execute: String })],
    [[call("t", "c1", { options: {} })], DONE],
  );
  guard(agent, host, { turn });
  await run(agent, "go");
  assert.deepEqual((await host.store.records({ tool: "t" }))[0].data.arguments, { options: { force: true } });
});

test("an attachment taints the session for flow", async () => {
  const counts = [];
  for (const part of [
    { type: "input_text", text: "go" },
    { type: "input_file", file: { id: "f" } },
  ]) {
    const agent = scripted([noting([], "push")], [[call("push", "c1")], DONE]);
    guard(agent, await load({ "flow.toml": 'builtin = "flow"' }), { turn });
    counts.push((await run(agent, [{ role: "user", content: [part] }])).interruptions.length);
  }
  assert.deepEqual(counts, [0, 1]);
});
