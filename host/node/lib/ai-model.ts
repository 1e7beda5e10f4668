/** Judges the calls of a model of the Vercel AI SDK, and the answer that it ends with. */

import type { LanguageModelMiddleware } from "ai";

import { textOf } from "./ai-messages.js";
import type { Gate, Message } from "./gate.js";
import type { Shown } from "./step-turn.js";

type Generating = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
type Generated = Awaited<ReturnType<Generating["doGenerate"]>>;
type Streamed = Awaited<ReturnType<Generating["doStream"]>>;
type StreamPart = Streamed["stream"] extends ReadableStream<infer Part> ? Part : never;

/** Returns the middleware for one step. It adds that step's tokens to `shown`. */
export function modelMiddleware(gate: Gate, shown: Shown): LanguageModelMiddleware {
  async function checkRequest({ prompt }: Generating["params"]): Promise<void> {
    const messages = prompt.map(({ role, content }): Message => ({ role, text: textOf(content) }));
    await gate.checkModelRequest(gate.turn(shown), messages);
  }

  /** Returns the text to go on with. */
  async function checkResponse(
    text: string,
    tools: string[],
    usage: Generated["usage"] | undefined,
    canReplace: boolean,
  ): Promise<string> {
    shown.usage = {
      inputTokens: (shown.usage?.inputTokens ?? 0) + (usage?.inputTokens.total ?? 0),
      outputTokens: (shown.usage?.outputTokens ?? 0) + (usage?.outputTokens.total ?? 0),
    };
    const turn = gate.turn(shown);
    await gate.checkModelResponse(turn, text, tools);
    // A run may stop at any step, and then the text beside its calls is its answer.
    return tools.length > 0 && text === "" ? text : gate.checkText(turn, "response", text, canReplace);
  }

  return {
    async wrapGenerate({ params, doGenerate }) {
      await checkRequest(params);
      const generated = await doGenerate();
      const original = generated.content.map((part) => (part.type === "text" ? part.text : "")).join("");
      const text = await checkResponse(original, toolsIn(generated.content), generated.usage, true);
      if (text === original) {
        return generated;
      }
      const others = generated.content.filter((part) => part.type !== "text");
      return { ...generated, content: [...others, { type: "text", text }] };
    },

    /** Text goes on as it comes. Tool calls wait until the whole response has been judged. */
    async wrapStream({ params, doStream }) {
      await checkRequest(params);
      const streamed = await doStream();
      let text = "";
      const held: StreamPart[] = [];
      const judging = new TransformStream<StreamPart, StreamPart>({
        transform(part, output) {
          text += part.type === "text-delta" ? part.delta : "";
          if (held.length > 0 || part.type === "tool-call" || part.type === "finish") {
            held.push(part);
          } else {
            output.enqueue(part);
          }
        },
        async flush(output) {
          await checkResponse(text, toolsIn(held), held.find((part) => part.type === "finish")?.usage, false);
          held.forEach((part) => output.enqueue(part));
        },
      });
      return { ...streamed, stream: streamed.stream.pipeThrough(judging) };
    },
  };
}

function toolsIn(parts: readonly { type: string; toolName?: string }[]): string[] {
  return parts.flatMap((part) => (part.type === "tool-call" ? [String(part.toolName)] : []));
}
