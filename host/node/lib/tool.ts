/** Runs a guarded tool, and turns the host's verdict on it into a result or an error. */

import { Blocked, ToolError, Withheld, describe } from "./errors.js";
import { encodeResult, restore } from "./json.js";
import type { Responder } from "./native.js";
import { toDecision } from "./values.js";

/**
 * One run of a guarded tool.
 *
 * Policies see only JSON. This keeps the tool's own result or error, so that the caller gets that very object unless a
 * policy changed it.
 */
export class ToolRun {
  #result: unknown;
  #failure?: { error: unknown; message: string };

  constructor(
    private readonly tool: (args: unknown) => unknown,
    private readonly givenArguments: unknown,
  ) {}

  async run(json: string, responder: Responder): Promise<void> {
    try {
      this.#result = requireFinished(await this.tool(restore(this.givenArguments, JSON.parse(json))));
      responder.resolve(encodeResult(this.#result));
    } catch (error) {
      this.#failure = { error, message: describe(error).toWellFormed() };
      responder.reject(this.#failure.message);
    }
  }

  /** Returns or throws what the caller may see, given the JSON of how the guarded call ended. */
  finish(json: string): unknown {
    const { outcome, value } = JSON.parse(json);
    if (outcome === "success") {
      const hadNoResult = this.#result === undefined && this.#failure === undefined && value === null;
      return hadNoResult ? undefined : restore(this.#result, value, encodeResult);
    }
    if (outcome === "error") {
      throw this.#failure?.message === value ? this.#failure?.error : new ToolError(String(value));
    }
    throw outcome === "withheld" ? new Withheld(toDecision(value)) : new Blocked(toDecision(value));
  }
}

/** A stream's contents would reach the caller unjudged. */
function requireFinished(result: unknown): unknown {
  const isObject = typeof result === "object" && result !== null;
  const isPending = isObject && (Symbol.asyncIterator in result || ("next" in result && Symbol.iterator in result));
  if (isPending || result instanceof Response || result instanceof Blob) {
    throw new TypeError("the tool returned work that has yet to run, whose result could not be judged");
  }
  return result;
}
