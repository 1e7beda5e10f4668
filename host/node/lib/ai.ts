/**
 * Guards a call of the Vercel AI SDK's `generateText` or `streamText`, or a `ToolLoopAgent`.
 *
 * An ASK becomes a `tool-approval-request`. A DENY becomes the SDK's own denial, whose reason the model reads.
 */

import { asSchema, wrapLanguageModel } from "ai";
import type {
  ModelMessage,
  PrepareStepFunction,
  PrepareStepResult,
  Tool,
  ToolApprovalResponse,
  ToolApprovalStatus,
  ToolModelMessage,
  ToolSet,
} from "ai";

import { modelMiddleware, textOf } from "./ai-model.js";
import { CallwardError } from "./errors.js";
import type { Event } from "./event.js";
import { Gate, approvalOf, explain, toolCall, unseen, type Shown, type StepTurn } from "./gate.js";
import type { Host } from "./host.js";
import type { Turn } from "./turn.js";

export interface GuardOptions {
  /** Without it, make the call within `turn.run()`. */
  turn?: Turn;
  /** The agent's name in `context.agents`. */
  name?: string;
  /** The names of the tools to leave as they are. */
  unguarded?: readonly string[];
}

/** The settings that the guard takes over. */
interface Settings {
  tools?: ToolSet;
  toolApproval?: unknown;
  prepareStep?: PrepareStepFunction<ToolSet>;
  prepareCall?: (call: Settings) => Settings | Promise<Settings>;
}

interface ApprovalContext {
  toolCall: { toolName: string; toolCallId: string; input: unknown };
  messages: ModelMessage[];
  toolsContext?: Record<string, unknown>;
  runtimeContext?: unknown;
}

type Step = Parameters<PrepareStepFunction<ToolSet>>[0];

/**
 * Returns these settings with their tools and their model guarded. Give it all of them, and add nothing afterwards.
 *
 * It throws a `CallwardError` for a tool that it cannot see, unless that is in `unguarded`.
 */
export function guard<S extends object>(settings: S, host: Host, options: GuardOptions = {}): S {
  const given: Settings = settings;
  const guarded = { ...settings, ...new Guard(given, host, options).settings() };
  const { prepareCall, toolApproval, prepareStep, tools } = given;
  if (prepareCall === undefined) {
    return guarded;
  }
  // An agent's `prepareCall` may give other settings. It is shown the caller's own, and what it gives is guarded.
  const guardedCall = async (call: Settings): Promise<Settings> => {
    const own = { ...call, tools, toolApproval, prepareStep };
    const prepared = (await prepareCall(own)) ?? own;
    return { ...prepared, ...new Guard(prepared, host, options).settings() };
  };
  return { ...guarded, prepareCall: guardedCall };
}

/**
 * Returns the message that resumes a run with the answers that were given to the store, such as from the command line.
 *
 * A call that still waits is left out, as is one that callward did not ask about.
 */
export async function answered(messages: readonly ModelMessage[], host: Host, turn: Turn): Promise<ToolModelMessage> {
  const content: ToolApprovalResponse[] = [];
  const responded = new Set(partsOf(messages, "tool-approval-response").map((part) => part.approvalId));
  for (const { approvalId, toolCallId } of partsOf(messages, "tool-approval-request")) {
    const approval = responded.has(approvalId) ? undefined : await approvalOf(host, turn.session, toolCallId);
    if (approval && approval.status !== "pending") {
      const reason = approval.message ?? undefined;
      content.push({ type: "tool-approval-response", approvalId, approved: approval.status === "approved", reason });
    }
  }
  return { role: "tool", content };
}

class Guard {
  readonly #gate: Gate;
  /** What the latest step of each run has shown. The SDK does not tell a tool which run it is in. */
  readonly #shown = new WeakMap<Turn, Shown>();

  constructor(
    private readonly given: Settings,
    host: Host,
    private readonly options: GuardOptions,
  ) {
    this.#gate = new Gate(host, options.turn, "vercel-ai");
  }

  settings(): Settings {
    const tools = Object.entries(this.given.tools ?? {}).map(([name, tool]) => [name, this.#guardTool(name, tool)]);
    return {
      tools: Object.fromEntries(tools),
      toolApproval: (context: ApprovalContext) => this.#approve(context),
      prepareStep: (step) => this.#prepareStep(step),
    };
  }

  #guardTool(name: string, tool: Tool): Tool {
    const { execute } = tool;
    if (this.options.unguarded?.includes(name)) {
      return tool;
    }
    if (execute === undefined) {
      throw unseen(`The tool \`${name}\``, "it has no `execute`, so the provider or your client runs it");
    }
    const guardedExecute: typeof execute = async (input, details) => {
      const call = await this.#event(name, input, details.toolCallId);
      const run = async (args: unknown): Promise<unknown> => lastOf(await execute.call(tool, args, details));
      const outcome = await this.#gate.run(call, run, details.abortSignal);
      if ("refusal" in outcome) {
        throw new CallwardError(outcome.refusal);
      }
      return outcome.result;
    };
    return { ...tool, execute: guardedExecute } as Tool;
  }

  /** The SDK calls this again on resuming, and then runs the tool unless it is denied. So `execute` judges too. */
  async #approve(context: ApprovalContext): Promise<ToolApprovalStatus> {
    const { toolName, toolCallId, input } = context.toolCall;
    if (this.options.unguarded?.includes(toolName)) {
      return this.#ownApproval(context);
    }
    if (!Object.hasOwn(this.given.tools ?? {}, toolName)) {
      return {
        type: "denied",
        reason: `The tool \`${toolName}\` was added after callward's guard, which cannot see it.`,
      };
    }
    const call = await this.#event(toolName, input, toolCallId);
    if (answersIn(context.messages).get(toolCallId)?.approved) {
      const approval = await this.#gate.passOn(call.context.session, toolCallId, { approved: true });
      const refusal = await this.#gate.refusalOf(call, approval);
      if (refusal !== undefined) {
        return { type: "denied", reason: refusal };
      }
    }

    const own = await this.#ownApproval(context);
    if (own === "denied" || (typeof own === "object" && own.type === "denied")) {
      return own;
    }
    let decision = await this.#gate.preview(call);
    if (decision.result === "DENY") {
      decision = await this.#gate.host.evaluate(call);
    }
    // An agent that works for a tool has nobody to hand its request to.
    if (decision.approval && call.call_id !== undefined) {
      return { type: "user-approval", reason: explain(decision) };
    }
    return decision.approval || decision.result === "DENY" ? { type: "denied", reason: explain(decision) } : own;
  }

  /** Does what the SDK would have done with the caller's `toolApproval`, or else with the tool's `needsApproval`. */
  async #ownApproval(context: ApprovalContext): Promise<ToolApprovalStatus> {
    const { toolApproval, tools } = this.given;
    if (typeof toolApproval === "function") {
      return toolApproval(context);
    }
    const { toolName, toolCallId, input } = context.toolCall;
    const toolContext = context.toolsContext?.[toolName];
    const details = { toolCallId, messages: context.messages, runtimeContext: context.runtimeContext };
    const setting = new Map(Object.entries(toolApproval ?? {})).get(toolName);
    if (setting) {
      return typeof setting === "function"
        ? setting(input, { ...details, toolContext })
        : (setting as ToolApprovalStatus);
    }
    const needed = tools?.[toolName]?.needsApproval;
    const isNeeded = typeof needed === "function" ? await needed(input, { ...details, context: toolContext }) : needed;
    return isNeeded ? "user-approval" : "not-applicable";
  }

  async #prepareStep(step: Step): Promise<PrepareStepResult<ToolSet>> {
    const messages = step.stepNumber === 0 ? await this.#start(step) : await this.#steer(step);
    const own = await this.given.prepareStep?.({ ...step, messages });
    const model = own?.model ?? step.model;
    if (typeof model === "string") {
      throw new CallwardError(
        "callward cannot judge the calls of a model that `prepareStep` only names. Give the model.",
      );
    }
    const usage = { inputTokens: 0, outputTokens: 0 };
    for (const done of step.steps) {
      usage.inputTokens += done.usage.inputTokens ?? 0;
      usage.outputTokens += done.usage.outputTokens ?? 0;
    }
    const shown = { agent: this.options.name, model: model.modelId, usage };
    this.#shown.set(this.#gate.runKey(), shown);
    const middleware = modelMiddleware(this.#gate, shown);
    return { ...own, messages: own?.messages ?? messages, model: wrapLanguageModel({ model, middleware }) };
  }

  /** Records each no that resumes the run, since no other hook hears of it, and judges the request. */
  async #start(step: Step): Promise<ModelMessage[]> {
    const turn = this.#gate.turn({ agent: this.options.name });
    for (const [callId, { approved, reason }] of answersIn(step.initialMessages)) {
      if (!approved) {
        await this.#gate.passOn(turn.session, callId, { approved, message: reason });
      }
    }
    return this.#steer(step);
  }

  /** Judges each message of the user's that has had no reply. */
  async #steer({ messages, model }: Step): Promise<ModelMessage[]> {
    const turn = this.#gate.turn({
      agent: this.options.name,
      model: typeof model === "string" ? model : model.modelId,
    });
    const lastReply = messages.findLastIndex((message) => message.role === "assistant");
    const judged: ModelMessage[] = [];
    for (const [index, message] of messages.entries()) {
      judged.push(index > lastReply && message.role === "user" ? await this.#checkRequest(turn, message) : message);
    }
    return judged;
  }

  async #checkRequest(turn: StepTurn, message: ModelMessage & { role: "user" }): Promise<ModelMessage> {
    const original = textOf(message.content);
    const text = await this.#gate.checkText(turn, "request", original, true);
    if (text === original) {
      return message;
    }
    const others = typeof message.content === "string" ? [] : message.content.filter((part) => part.type !== "text");
    return { ...message, content: [{ type: "text", text }, ...others] };
  }

  async #event(name: string, input: unknown, id: string): Promise<Event> {
    const { model } = this.given as { model?: string | { modelId: string } };
    const firstShown = { agent: this.options.name, model: typeof model === "string" ? model : model?.modelId };
    const turn = this.#gate.turn(this.#shown.get(this.#gate.runKey()) ?? firstShown);
    const schema = await asSchema(this.given.tools?.[name]?.inputSchema).jsonSchema;
    return toolCall(turn, { name, arguments: input }, { id, schema, keepsId: !turn.isNested });
  }
}

type Part = Exclude<ModelMessage["content"], string>[number];

function partsOf<T extends Part["type"]>(messages: readonly ModelMessage[], type: T): Extract<Part, { type: T }>[] {
  const parts = messages.flatMap((message): Part[] => (typeof message.content === "string" ? [] : message.content));
  return parts.filter((part): part is Extract<Part, { type: T }> => part.type === type);
}

/** Returns the answers that resume a run, by the ids of their calls. Those that no person gave are left out. */
function answersIn(messages: readonly ModelMessage[]): Map<string, ToolApprovalResponse> {
  const requests = partsOf(messages, "tool-approval-request").filter((request) => !request.isAutomatic);
  const answers = new Map<string, ToolApprovalResponse>();
  for (const response of partsOf(messages.slice(-1), "tool-approval-response")) {
    const request = requests.findLast(({ approvalId }) => approvalId === response.approvalId);
    if (request && !answers.has(request.toolCallId)) {
      answers.set(request.toolCallId, response);
    }
  }
  return answers;
}

/** A tool that streams has only its last output judged, so the earlier ones are dropped. */
async function lastOf(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) {
    return output;
  }
  let last: unknown;
  for await (const part of output as AsyncIterable<unknown>) {
    last = part;
  }
  return last;
}
