/**
 * What the adapters share: judging each kind of step, and wording the outcome.
 *
 * An adapter only translates between this and its framework.
 */

import { approvalOf, argumentsOf, unbound } from "./calls.js";
import { ApprovalError, Blocked, CallwardError, ToolError, describe } from "./errors.js";
import { Event } from "./event.js";
import type { Host } from "./host.js";
import { encode, encodeResult, restore } from "./json.js";
import { StepTurn, findTurn, type Shown } from "./step-turn.js";
import { Turn } from "./turn.js";
import type { Answer, Approval, Decision, JsonObject } from "./values.js";

export interface Message {
  role: string;
  text: string;
}

/** What the model is to read of a call: the tool's result, or else a refusal. */
export type Outcome = { result: unknown } | { refusal: string };

/** A call as it was judged, and the decision about it. */
export interface Ruling {
  call: Event;
  decision: Decision;
}

/** What a framework knows of a call that is about to run. */
export interface Admission {
  /** Whether the run may have paused for it. */
  wasPaused: boolean;
  /** Gives the framework's answer to the question that waits for this very call. */
  answer: (approvalId: string) => Answer | undefined | Promise<Answer | undefined>;
  signal?: AbortSignal;
}

/** Judges one framework's steps. */
export class Gate {
  constructor(
    readonly host: Host,
    readonly source: Turn | undefined,
    private readonly harness: string,
  ) {
    if (typeof host?.evaluate !== "function") {
      throw new TypeError("`host` is what `await Host.load(folder)` gives");
    }
    if (source !== undefined && !(source instanceof Turn)) {
      throw new TypeError("`turn` is a Turn, such as Turn.interactive(session)");
    }
    if (host.options.runtimeAsks) {
      throw new CallwardError("An adapter keeps its questions in the store, so give it a host without `runtimeAsks`.");
    }
  }

  turn(shown: Shown = {}): StepTurn {
    return findTurn(this.source, this.harness, shown);
  }

  /**
   * Says whether a call that has yet to run is denied, or must pause: then the decision has an approval.
   *
   * It counts nothing. A host's approver is left for `admit` to wait for.
   */
  async preview(call: Event): Promise<Decision> {
    const { decision } = await this.host.dryRun(call);
    if (decision.result !== "ASK" || this.host.options.approver !== undefined) {
      return decision;
    }
    const isAnswered = (await this.host.dryRun(unbound(call))).decision.result !== "ASK";
    return isAnswered ? decision : this.host.evaluate(call);
  }

  /**
   * Judges and counts a call that is about to run, and so cannot pause under its id.
   *
   * A yes goes only to the question that already waits for this very call. Any new one is unbound. A no in the store
   * holds even if the policies would no longer ask.
   */
  async admit(call: Event, { wasPaused, answer, signal }: Admission): Promise<Ruling> {
    const { decision: preview, pending } = await this.host.dryRun(call);
    const given = pending === null ? undefined : await answer(pending);
    if (pending !== null && given) {
      // A yes must not reverse a no that came just now. If it is refused, the decision below says why.
      await this.host.store
        .call("answer", { ...given, id: pending, unless_answered: given.approved })
        .catch(unlessRefused);
    } else if (wasPaused && preview.cause !== "rejected") {
      const earlier = await approvalOf(
        this.host,
        call.context.session,
        call.call_id,
        argumentsOf(call.asJudged(preview)),
      );
      if (earlier?.status === "rejected") {
        return {
          call,
          decision: await this.refuse(call, `A person rejected this call. ${earlier.message ?? ""}`.trim()),
        };
      }
    }

    let event = preview.result === "ASK" && pending === null ? unbound(call) : call;
    let decision = await this.host.settle(event, { signal });
    if (decision.approval && event === call && call.call_id !== undefined) {
      await this.host.store.revoke(decision.approval.id);
      event = unbound(call);
      decision = await this.host.settle(event, { signal });
    }
    return { call: event.asJudged(decision), decision };
  }

  /**
   * Whether a call that was counted before an agent within it paused may go on without being counted again.
   *
   * A policy's DENY may be the call's own count at work, so it holds only if the policies have changed since.
   */
  async mayGoOn(call: Event): Promise<boolean> {
    const tool = String((call.data as JsonObject).name);
    const records = await this.host.store.records({ session: call.context.session, tool, result: "ALLOW" });
    const own = records.filter(({ type, call_id }) => type === "tool_call" && call_id === call.call_id);
    const { result, cause, revision } = (await this.host.dryRun(call)).decision;
    return own.some((record) => result !== "DENY" || (cause === "policy" && record.revision === revision));
  }

  /** Runs the tool of a call that was admitted, in its turn, and judges the result or the error. */
  async run(call: Event, tool: (args: unknown) => Promise<unknown>, signal?: AbortSignal): Promise<Outcome> {
    const { base, isNested } = call.context as StepTurn;
    const toolTurn = new StepTurn(call.context.toJSON(), base, isNested, String((call.data as JsonObject).name));
    let result: unknown;
    try {
      result = await toolTurn.run(() => tool(argumentsOf(call)));
    } catch (error) {
      // A framework shows the model the JSON of a thrown value that is not an error.
      const message = error instanceof Error ? describe(error) : asText(error);
      const outcome = await this.#review(call, message, true, signal);
      if ("refusal" in outcome) {
        return outcome;
      }
      throw outcome.result === message ? error : new ToolError(asText(outcome.result));
    } finally {
      toolTurn.isRunning = false;
    }
    return this.#review(call, result, false, signal);
  }

  async #review(call: Event, result: unknown, isError: boolean, signal?: AbortSignal): Promise<Outcome> {
    const decision = await this.host.settle(call.result(readable(result), { isError }), { signal });
    if (!decision.allowed) {
      return { refusal: `The tool ran, and its result is withheld. ${explain(decision)}` };
    }
    const data = decision.data as { result?: unknown } | undefined;
    return { result: data === undefined ? result : restore(result, data.result ?? null, encodeResult) };
  }

  /** Records a no that was given to the framework, unless the approval has one or has expired. */
  async passOnNo(approval: Approval | undefined, message: string | undefined): Promise<void> {
    if (approval?.status === "pending" || approval?.status === "approved") {
      await this.host.store.answer(approval.id, { approved: false, message });
    }
  }

  /** Judges a request or an answer, and returns the text to go on with. It throws `Blocked` if the run must end. */
  async checkText(turn: StepTurn, phase: "request" | "response", text: string, canReplace: boolean): Promise<string> {
    if (turn.isNested) {
      // It is judged as the call that started this agent, or as that call's result.
      return text;
    }
    const data = await this.#check(new Event(turn, phase, text), canReplace);
    return data === undefined ? text : payloadText(data);
  }

  async checkModelRequest(turn: Turn, messages: Message[]): Promise<void> {
    await this.#check(new Event(turn, "llm_request", { model: turn.toJSON().model ?? null, messages }), false);
  }

  /** Judges what a model said, and the names of the tools that it calls. */
  async checkModelResponse(turn: Turn, text: string, tools: string[]): Promise<void> {
    await this.#check(new Event(turn, "llm_response", { model: turn.toJSON().model ?? null, text, tools }), false);
  }

  /** Records that a step does not go ahead, for a reason that is not a policy's verdict. */
  async refuse(event: Event, reason: string): Promise<Decision> {
    await this.host.store.call("record_refusal", { event: encode(event), reason });
    return { allowed: false, result: "DENY", cause: "refused", id: "", revision: "", reason };
  }

  async #check(event: Event, canReplace: boolean): Promise<unknown> {
    const decision = await this.host.settle(event);
    if (!decision.allowed) {
      throw new Blocked(decision);
    }
    if (decision.data !== undefined && !canReplace) {
      const reason = `A policy changed this \`${event.type}\`, and the framework cannot use the change.`;
      throw new Blocked(await this.refuse(event, reason));
    }
    return decision.data;
  }
}

/** Says why a step does not go ahead, and how it may. */
export function explain(decision: Decision): string {
  const remedy = decision.approval ? ` A person must approve this first (approval ${decision.approval.id}).` : "";
  return `${decision.reason}${remedy}`;
}

/** The error for a tool that the adapter cannot judge. */
export function unseen(what: string, why: string): CallwardError {
  return new CallwardError(`${what} cannot be guarded: ${why}. Take it out, or name it in \`unguarded\`.`);
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : encodeResult(value);
}

function unlessRefused(error: unknown): void {
  if (!(error instanceof ApprovalError)) {
    throw error;
  }
}

/** Returns the text of a request's or an answer's payload. */
export function payloadText(data: unknown): string {
  return asText((data as JsonObject).user_content ?? data);
}

/** Returns a result as plain values. One that is too deep stays as it is, for the host to deny. */
function readable(result: unknown): unknown {
  const json = encodeResult(result);
  return json.endsWith("[") ? result : JSON.parse(json);
}
