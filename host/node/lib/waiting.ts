/** Waits for the native `settle` and `guard`, and runs the approver and the tool when they say so. */

import { AsyncResource } from "node:async_hooks";

import { describe, fromJson } from "./errors.js";
import { encode } from "./json.js";
import { executor, type NativeHost, type Post, type Responder } from "./native.js";
import type { Approver } from "./values.js";

export interface Waiting {
  approver?: Approver;
  /** Runs the tool with the arguments in this JSON, and replies. It must not reject. */
  runTool?: (json: string, responder: Responder) => Promise<void>;
  signal?: AbortSignal;
}

/** Settles an event, or with a tool guards it. Returns the outcome's JSON. */
export function wait(host: NativeHost, event: string, { approver, runTool, signal }: Waiting): Promise<string> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let question: AbortController | undefined;

    const receive: Post<Responder> = (name, json, responder) => {
      // Any message means that an earlier question has been answered, perhaps elsewhere.
      question?.abort();
      if (name === "ask" || name === "run_tool") {
        if (signal?.aborted) {
          return;
        }
        question = new AbortController();
        void (name === "ask" ? ask(approver, json, responder, question.signal) : runTool?.(json, responder));
        return;
      }
      signal?.removeEventListener("abort", cancel);
      if (name === "done") {
        resolve(json);
      } else {
        reject(name === "cancelled" ? signal?.reason : fromJson(json));
      }
    };

    // The approver and the tool run in the caller's context, and so in its turn.
    const post = AsyncResource.bind(receive);
    const asks = approver !== undefined;
    const call = runTool ? executor().guard(host, event, asks, post) : executor().settle(host, event, asks, post);
    const cancel = (): void => call.cancel();
    signal?.addEventListener("abort", cancel);
  });
}

async function ask(
  approver: Approver | undefined,
  json: string,
  responder: Responder,
  signal: AbortSignal,
): Promise<void> {
  try {
    const answer: unknown = await approver?.(JSON.parse(json), { signal });
    if (typeof answer !== "object" || answer === null) {
      throw new TypeError(`an approver returns an answer such as { approved: true }, not ${String(answer)}`);
    }
    responder.resolve(encode(answer));
  } catch (error) {
    responder.reject(describe(error));
  }
}
