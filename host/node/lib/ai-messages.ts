/** Reads and replaces what is in the Vercel AI SDK's messages. */

import type { ModelMessage, ToolApprovalResponse } from "ai";

import { asText } from "./gate.js";

/** Returns a message's text, which for a tool's message is its outputs. */
export function textOf(content: string | readonly { type: string; text?: string; output?: object }[]): string {
  if (typeof content === "string") {
    return content;
  }
  const texts = content.map((part) => (part.type === "text" ? part.text : part.output && outputText(part.output)));
  return texts.filter((text) => text !== undefined).join("\n");
}

function outputText({ type, value, reason }: { type?: string; value?: unknown; reason?: string }): string {
  return type === "content" && Array.isArray(value) ? textOf(value) : asText(value ?? reason ?? "");
}

/** Returns a user's message with this text in place of its own. Its images and files stay. */
export function withText(message: ModelMessage, text: string | undefined): ModelMessage {
  if (text === undefined || message.role !== "user") {
    return message;
  }
  const others = typeof message.content === "string" ? [] : message.content.filter((part) => part.type !== "text");
  return { ...message, content: [{ type: "text", text }, ...others] };
}

export function inputOf(messages: readonly ModelMessage[], callId: string): unknown {
  return partsOf(messages, "tool-call").findLast(({ toolCallId }) => toolCallId === callId)?.input;
}

type Part = Exclude<ModelMessage["content"], string>[number];

export function partsOf<T extends Part["type"]>(
  messages: readonly ModelMessage[],
  type: T,
): Extract<Part, { type: T }>[] {
  const parts = messages.flatMap((message): Part[] => (typeof message.content === "string" ? [] : message.content));
  return parts.filter((part): part is Extract<Part, { type: T }> => part.type === type);
}

/** Returns the answers that resume a run, by the ids of their calls. A no beats a yes, and automatic ones are left out. */
export function answersIn(messages: readonly ModelMessage[]): Map<string, ToolApprovalResponse> {
  const requests = partsOf(messages, "tool-approval-request").filter((request) => !request.isAutomatic);
  const answers = new Map<string, ToolApprovalResponse>();
  for (const response of partsOf(messages.slice(-1), "tool-approval-response")) {
    const request = requests.findLast(({ approvalId }) => approvalId === response.approvalId);
    if (request && answers.get(request.toolCallId)?.approved !== false) {
      answers.set(request.toolCallId, response);
    }
  }
  return answers;
}
