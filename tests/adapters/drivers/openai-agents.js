import { Agent, RunState, Usage, run, tool, webSearchTool } from "@openai/agents";
import { ScriptedModel, assistantMessage, functionCall, modelResponder } from "@openai/agents/testing";
import { guard } from "callward/openai-agents";
import { z } from "zod";

import * as stage from "./stage.js";

const { host, order, turn } = stage;
const MAX_STEPS = 10;

function asItem({ id, tool, text }) {
  if (tool === "handoff") {
    return functionCall(`transfer_to_${text}`, {}, { callId: id });
  }
  return functionCall(tool, { [tool === "helper" ? "input" : "text"]: text }, { callId: id });
}

function makeTool(name) {
  return tool({
    name,
    description: "A tool.",
    parameters: z.object({ text: z.string() }),
    execute: ({ text }) => stage.runTool(name, text),
    errorFunction: (_, error) => error.message,
  });
}

function makeAgent(name, settings = {}) {
  const step = modelResponder(({ request }) => {
    const reply = stage.reply(name, request.input);
    const usage = new Usage({ requests: 1, inputTokens: stage.INPUT_TOKENS, outputTokens: stage.OUTPUT_TOKENS });
    return { usage, output: typeof reply === "string" ? [assistantMessage(reply)] : reply.map(asItem) };
  });
  const model = Object.assign(new ScriptedModel(Array(MAX_STEPS).fill(step)), { model: stage.MODEL });
  return new Agent({ name, model, tools: stage.toolNames.map(makeTool), ...settings });
}

function labelOf(item) {
  return `${item.name} ${JSON.parse(item.arguments).text}`;
}

async function runToEnd(agent, start) {
  const result = await run(agent, start, { stream: order.mode === "stream" });
  if (order.mode === "stream") {
    await Array.fromAsync(result);
    await result.completed;
  }
  return result;
}

await stage.carryOut(async () => {
  const helper = makeAgent("helper");
  guard(helper, host, { turn });
  let lead = makeAgent("lead", { handoffs: [makeAgent("specialist")] });
  lead.tools.push(helper.asTool({ toolName: "helper" }), ...(order.has_unseen_tool ? [webSearchTool()] : []));
  guard(lead, host, { turn });
  if (order.adds_erase_later) {
    lead = lead.clone({ tools: [...lead.tools, makeTool("erase")] });
  }

  const start = order.prompt ?? (await RunState.fromString(lead, stage.load("state")));
  for (const item of order.prompt ? [] : start.getInterruptions()) {
    const answer = order.answers[labelOf(item)];
    if (answer !== undefined) {
      start[answer ? "approve" : "reject"](item);
    }
  }
  try {
    const result = await runToEnd(lead, start);
    stage.save("state", result.state.toString());
    return {
      answer: result.interruptions.length > 0 ? null : result.finalOutput,
      paused: result.interruptions.map(labelOf),
    };
  } catch (error) {
    const reason = error.result?.output?.outputInfo?.reason;
    return reason ? { error: reason } : Promise.reject(error);
  }
});
