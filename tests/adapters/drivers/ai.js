import { generateText, isStepCount, simulateReadableStream, streamText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { answered, guard } from "callward/ai";
import { z } from "zod";

import * as stage from "./stage.js";

const { host, order, turn } = stage;
const inputSchema = z.object({ text: z.string() });
const usage = { inputTokens: { total: stage.INPUT_TOKENS }, outputTokens: { total: stage.OUTPUT_TOKENS } };

function scripted(name) {
  function doGenerate({ prompt }) {
    const reply = stage.reply(name, prompt);
    if (typeof reply === "string") {
      return { content: [{ type: "text", text: reply }], finishReason: { unified: "stop" }, usage, warnings: [] };
    }
    const content = reply.map(({ id, tool, text }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: tool,
      input: JSON.stringify({ text }),
    }));
    return { content, finishReason: { unified: "tool-calls" }, usage, warnings: [] };
  }

  function doStream(request) {
    const { content, finishReason } = doGenerate(request);
    const asText = ({ text }) =>
      ["text-start", "text-delta", "text-end"].map((type) => ({ type, id: "t", delta: text }));
    const chunks = content.flatMap((part) => (part.type === "text" ? asText(part) : [part]));
    return { stream: simulateReadableStream({ chunks: [...chunks, { type: "finish", finishReason, usage }] }) };
  }

  return new MockLanguageModelV4({ modelId: stage.MODEL, doGenerate, doStream });
}

function makeTool(name) {
  return tool({ inputSchema, execute: ({ text }) => stage.runTool(name, text) });
}

function guardedSettings(name, extraTools) {
  const tools = { ...Object.fromEntries(stage.toolNames.map((each) => [each, makeTool(each)])), ...extraTools };
  return guard({ model: scripted(name), tools, stopWhen: isStepCount(10) }, host, { turn, name });
}

async function generate(settings) {
  if (order.mode !== "stream") {
    return generateText(settings);
  }
  const result = streamText({ ...settings, onError: () => {} });
  for await (const part of result.stream) {
    if (part.type === "error") {
      throw part.error;
    }
  }
  return { text: await result.text, content: await result.content, responseMessages: await result.responseMessages };
}

async function resuming(messages) {
  const { content } = await answered(messages, host, turn);
  const responses = new Map(content.map((response) => [response.approvalId, response]));
  for (const [call, approved] of Object.entries(order.answers)) {
    const approvalId = stage.load("requests")[call];
    responses.set(approvalId, { type: "tool-approval-response", approvalId, approved });
  }
  return { role: "tool", content: [...responses.values()] };
}

await stage.carryOut(async () => {
  const helper = tool({
    inputSchema,
    execute: async ({ text }) => (await generate({ ...guardedSettings("helper"), prompt: text })).text,
  });
  const settings = guardedSettings("lead", {
    helper,
    ...(order.has_unseen_tool && { outside: tool({ inputSchema }) }),
  });
  settings.tools.erase ??= makeTool("erase");

  const messages = stage.load("messages") ?? [];
  messages.push(order.prompt ? { role: "user", content: order.prompt } : await resuming(messages));
  const result = await generate({ ...settings, messages });
  stage.save("messages", [...messages, ...result.responseMessages]);

  const requests = result.content.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  const ids = requests.map(({ toolCall, approvalId }) => [`${toolCall.toolName} ${toolCall.input.text}`, approvalId]);
  stage.save("requests", Object.fromEntries(ids));
  return { answer: result.text, paused: ids.map(([call]) => call) };
});
