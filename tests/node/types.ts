// A program that uses the package's types. It is checked, and never run.

import { Agent, run } from "@openai/agents";
import { ToolLoopAgent, generateText, tool, type LanguageModel } from "ai";
import { Event, Host, Turn, type Decision } from "callward";
import * as vercel from "callward/ai";
import * as openai from "callward/openai-agents";
import { z } from "zod";

declare const model: LanguageModel;

const host = await Host.load("policies", { approver: ({ asks }) => ({ approved: asks.length === 1 }) });
const turn = Turn.interactive("s1", { actor: "op" });

export const decision: Decision = await host.evaluate({ type: "request", data: "hello", context: turn });
export const length: number = await host.guarded("count", ({ text }: { text: string }) => text.length)({ text: "a" });
export const guarded: string = await host.guard(Event.toolCall(turn, "t"), async () => "a");
// @ts-expect-error There is no such phase.
await host.evaluate({ type: "tool_cal", data: {} });

const tools = { count: tool({ inputSchema: z.object({ text: z.string() }), execute: ({ text }) => text.length }) };
const settings = vercel.guard({ model, tools }, host, { turn });
export const count: number = (await generateText({ ...settings, prompt: "go" })).staticToolResults[0].output;
export const looping = new ToolLoopAgent(
  vercel.guard(
    {
      model,
      tools,
      toolChoice: "required",
      toolApproval: { count: "user-approval" },
      prepareStep: ({ stepNumber }) => (stepNumber > 1 ? { activeTools: [] } : {}),
    },
    host,
  ),
);
await generateText(vercel.guard({ model, tools, prompt: "go", toolApproval: () => "denied" }, host));

const agent = new Agent({ name: "lead" });
const { state, interruptions } = await run(agent, "go");
await openai.guard(agent, host, { turn }).answer(state, interruptions[0], { approved: true });
