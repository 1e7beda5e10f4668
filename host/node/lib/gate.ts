/**
 * What the adapters share: finding a step's turn, judging the step, and wording the outcome.
 *
 * An adapter only translates between this and its framework.
 */

import { Blocked, CallwardError, NoTurnError, ToolError, describe } from "./errors.js";
import { Event } from "./event.js";
import type { Host } from "./host.js";
import { encode, encodeResult, restore } from "./json.js";
import { Turn, type TurnContext } from "./turn.js";
import type { Answer, Approval, Decision, JsonObject } from "./values.js";

/** What a framework shows of a step. */
export interface Shown {
  agent?: string;
  /** The agents that handed the run on until this one got it. */
  handoffs?: string[];
  model?: string;
  usage?: { inputTokens?: number; outputTokens?: number };
}

export interface Message {
  role: string;
  text: string;
}

/** What the model is to read of a call: the tool's result, or else a refusal. */
export type Outcome = { result: unknown } | { refusal: string };

/** The turn of one step: the caller's turn, with what the framework shows of the step. */
export class StepTurn extends Turn {
  /** Whether `tool` has yet to return. */
  isRunning = true;

  constructor(
    context: TurnContext,
    readonly base: Turn,
    /** Whether the agent works for a tool, so that its prompt and its answer are not a person's. */
    readonly isNested: boolean,
    /** The tool that runs in this turn, if any. */
    readonly tool?: string,
  ) {
    super(context);
  }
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

  /** Returns the turn that an agent acts in. An agent that runs within a tool gets that tool's. */
  turn({ agent, handoffs = [], model, usage }: Shown = {}): StepTurn {
    const toolTurn = enclosingToolTurn();
    const base = this.#baseTurn(toolTurn);
    const fields = base.toJSON();
    const isNested = toolTurn?.session === base.session;
    if (toolTurn && isNested) {
      fields.agents = toolTurn.child(agent ?? String(toolTurn.tool)).agents;
      fields.interactive = base.isInteractive && toolTurn.isInteractive && this.source?.isInteractive !== false;
      fields.background ||= toolTurn.isRunning ? undefined : true;
    } else if (agent !== undefined) {
      fields.agents = [...base.agents.slice(0, -1), agent];
    }
    fields.agents = fields.agents?.toSpliced(-1, 0, ...handoffs);
    fields.harness ||= this.harness;
    fields.model = model ?? fields.model;
    // The caller's totals may cover the whole session, and the framework's only this run.
    fields.usage = usage ? { ...tokenUsage(usage), ...fields.usage } : fields.usage;
    return new StepTurn(fields, base, isNested);
  }

  /** An object that is the same for all the steps of one run, and tells it from the runs of other turns. */
  runKey(): Turn {
    return enclosingToolTurn() ?? this.#baseTurn(undefined);
  }

  #baseTurn(toolTurn: StepTurn | undefined): Turn {
    // A task that a tool left behind may since have taken up another session's work.
    const turn = toolTurn?.isRunning ? toolTurn.base : (this.source ?? toolTurn?.base ?? Turn.current());
    if (turn === undefined) {
      throw new NoTurnError("Pass `turn` to guard(), or run the agent within turn.run().");
    }
    return turn;
  }

  /**
   * Says whether a call that has yet to run is denied or must pause, and counts nothing.
   *
   * It stores the question of an ASK, unless the host has an approver, which `run` waits for.
   */
  async preview(call: Event): Promise<Decision> {
    const { decision } = await this.host.dryRun(call);
    const willWait = decision.result === "ASK" && this.host.options.approver !== undefined;
    return decision.result === "ASK" && !willWait ? this.host.evaluate(call) : decision;
  }

  /** Judges and counts a call, runs its tool in its turn, and judges the result or the error. */
  async run(call: Event, tool: (args: unknown) => Promise<unknown>, signal?: AbortSignal): Promise<Outcome> {
    const decision = await this.host.settle(call, { signal });
    return decision.allowed ? this.runAdmitted(call.asJudged(decision), tool, signal) : { refusal: explain(decision) };
  }

  /** The rest of `run`, for a call that was judged and counted before. */
  async runAdmitted(call: Event, tool: (args: unknown) => Promise<unknown>, signal?: AbortSignal): Promise<Outcome> {
    const { name, arguments: args } = call.data as { name: string; arguments: unknown };
    const { base, isNested } = call.context as StepTurn;
    const toolTurn = new StepTurn(call.context.toJSON(), base, isNested, name);
    let result: unknown;
    try {
      result = await toolTurn.run(() => tool(args));
    } catch (error) {
      const message = describe(error);
      const outcome = await this.review(call, message, true, signal);
      if ("refusal" in outcome) {
        return outcome;
      }
      throw outcome.result === message ? error : new ToolError(asText(outcome.result));
    } finally {
      toolTurn.isRunning = false;
    }
    return this.review(call, result, false, signal);
  }

  async review(call: Event, result: unknown, isError: boolean, signal?: AbortSignal): Promise<Outcome> {
    const decision = await this.host.settle(call.result(readable(result), { isError }), { signal });
    if (!decision.allowed) {
      return { refusal: `The tool ran, and its result is withheld. ${explain(decision)}` };
    }
    const data = decision.data as { result?: unknown } | undefined;
    return { result: data === undefined ? result : restore(result, data.result ?? null, encodeResult) };
  }

  /**
   * Records an answer that was given to the framework, if callward asked about that call.
   *
   * A yes never reverses a no that was given elsewhere. Returns the approval as it then is.
   */
  async passOn(session: string, callId: string, answer?: Answer): Promise<Approval | undefined> {
    const approval = await approvalOf(this.host, session, callId);
    const isOpen = approval?.status === "pending" || (approval?.status === "approved" && answer?.approved === false);
    return approval && answer && isOpen ? this.host.store.answer(approval.id, answer) : approval;
  }

  /** Returns the refusal of a call that a person rejected, which holds even if the policies would no longer ask. */
  async refusalOf(call: Event, approval: Approval | undefined): Promise<string | undefined> {
    if (approval?.status !== "rejected") {
      return undefined;
    }
    if ((await this.host.dryRun(call)).decision.cause === "rejected") {
      return explain(await this.host.evaluate(call));
    }
    return explain(await this.refuse(call, `A person rejected this call. ${approval.message ?? ""}`.trim()));
  }

  /** Judges a request or an answer, and returns the text to go on with. It throws `Blocked` if the run must end. */
  async checkText(turn: StepTurn, phase: "request" | "response", text: string, canReplace: boolean): Promise<string> {
    if (turn.isNested) {
      // It is judged as the call that started this agent, or as that call's result.
      return text;
    }
    const data = await this.#check(new Event(turn, phase, text), canReplace);
    return data === undefined ? text : asText((data as JsonObject).user_content ?? data);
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

/** Returns a call's event. Without `keepsId` a retry gets a new id, so an approval must not be bound to this one. */
export function toolCall(
  turn: StepTurn,
  data: { name: string; arguments: unknown; server?: string },
  { id, schema, keepsId = true }: { id: string | undefined; schema?: object; keepsId?: boolean },
): Event {
  return new Event(turn, "tool_call", data, {
    input_schema: schema,
    ...(keepsId ? { call_id: id } : { record_id: id }),
  });
}

/** Returns the newest approval about this call. */
export async function approvalOf(host: Host, session: string, callId: string): Promise<Approval | undefined> {
  const approvals = await host.store.approvals();
  return approvals.findLast((each) => each.type === "tool_call" && each.session === session && each.call_id === callId);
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

function enclosingToolTurn(): StepTurn | undefined {
  const bound = Turn.current();
  return bound instanceof StepTurn && bound.tool !== undefined ? bound : undefined;
}

function tokenUsage({ inputTokens = 0, outputTokens = 0 }: NonNullable<Shown["usage"]>): Record<string, number> {
  return { input_tokens: inputTokens, output_tokens: outputTokens, total_tokens: inputTokens + outputTokens };
}

/** Returns a result as plain values. One that is too deep stays as it is, for the host to deny. */
function readable(result: unknown): unknown {
  const json = encodeResult(result);
  return json.endsWith("[") ? result : JSON.parse(json);
}
