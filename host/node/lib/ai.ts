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
  ToolLoopAgentSettings,
  ToolModelMessage,
  ToolSet,
} from "ai";

import { answersIn, inputOf, partsOf, textOf, withText } from "./ai-messages.js";
import { modelMiddleware } from "./ai-model.js";
import { approvalOf, unbound } from "./calls.js";
import { CallwardError } from "./errors.js";
import { Event } from "./event.js";
import { Gate, explain, unseen } from "./gate.js";
import type { Host } from "./host.js";
import { checkRequests } from "./requests.js";
import type { Shown } from "./step-turn.js";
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

/** The settings of a call or an agent, so that those written in place get their types. */
type TypedSettings<TOOLS extends ToolSet> = Partial<
  Omit<ToolLoopAgentSettings<never, NoInfer<TOOLS>>, "tools" | "output">
>;

interface ApprovalContext {
  tools?: ToolSet;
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
export function guard<TOOLS extends ToolSet, S extends TypedSettings<TOOLS>>(
  settings: S & { tools?: TOOLS },
  host: Host,
  options: GuardOptions = {},
): S {
  const given = settings as Settings;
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
    const input = inputOf(messages, toolCallId);
    const approval = responded.has(approvalId) ? undefined : await approvalOf(host, turn.session, toolCallId, input);
    if (approval && approval.status !== "pending") {
      const reason = approval.message ?? undefined;
      content.push({ type: "tool-approval-response", approvalId, approved: approval.status === "approved", reason });
    }
  }
  return { role: "tool", content };
}

class Guard {
  readonly #gate: Gate;
  /** What each step has shown, by its last message. Its messages are all that the SDK tells a tool of its run. */
  readonly #shown = new WeakMap<ModelMessage, Shown>();
  /** The `execute` of each tool that was guarded. */
  readonly #executes = new WeakSet<object>();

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
      const { toolCallId, messages, abortSignal: signal } = details;
      const wasPaused = answersIn(messages).get(toolCallId)?.approved === true;
      const admission = { wasPaused, answer: () => (wasPaused ? { approved: true } : undefined), signal };
      const { call, decision } = await this.#gate.admit(
        await this.#event(name, input, toolCallId, messages),
        admission,
      );
      const run = async (args: unknown): Promise<unknown> => lastOf(await execute.call(tool, args, details));
      const outcome = decision.allowed ? await this.#gate.run(call, run, signal) : { refusal: explain(decision) };
      if ("refusal" in outcome) {
        throw new CallwardError(outcome.refusal);
      }
      return outcome.result;
    };
    this.#executes.add(guardedExecute);
    return { ...tool, execute: guardedExecute } as Tool;
  }

  /** The SDK calls this again on resuming, and then runs the tool unless it is denied. So `execute` judges too. */
  async #approve(context: ApprovalContext): Promise<ToolApprovalStatus> {
    const { toolName, toolCallId, input } = context.toolCall;
    if (this.options.unguarded?.includes(toolName)) {
      return this.#ownApproval(context);
    }
    if (!this.#executes.has(context.tools?.[toolName]?.execute ?? {})) {
      return {
        type: "denied",
        reason: `The tool \`${toolName}\` was added after callward's guard, which cannot see it.`,
      };
    }
    const resumedWith = answersIn(context.messages).get(toolCallId);
    if (resumedWith?.approved === false) {
      return { type: "denied", reason: resumedWith.reason };
    }
    const own = await this.#ownApproval(context);
    if (own === "denied" || (typeof own === "object" && own.type === "denied") || resumedWith) {
      return own;
    }
    const call = await this.#event(toolName, input, toolCallId, context.messages);
    let decision = await this.#gate.preview(call);
    if (decision.result === "DENY") {
      decision = await this.#gate.host.evaluate(call);
    }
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
    const messages = await this.#checkRequests(step);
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
    // The last message is copied, so that no other run has the same object.
    const sent = (own?.messages ?? messages).map((message, index, all) =>
      index === all.length - 1 ? { ...message } : message,
    );
    sent.slice(-1).forEach((last) => this.#shown.set(last, shown));
    const middleware = modelMiddleware(this.#gate, shown);
    return { ...own, messages: sent, model: wrapLanguageModel({ model, middleware }) };
  }

  /** Judges the user's messages, at the start of a run and when one is added to it. */
  async #checkRequests(step: Step): Promise<ModelMessage[]> {
    const { messages, model, stepNumber } = step;
    const turn = this.#gate.turn({
      agent: this.options.name,
      model: typeof model === "string" ? model : model.modelId,
      usage: {},
    });
    if (stepNumber === 0) {
      await this.#passOnRejections(turn, step.initialMessages);
    } else if (messages.at(-1)?.role !== "user") {
      return messages;
    }
    const texts = messages.map(({ role, content }) => ({ role, text: role === "user" ? textOf(content) : "" }));
    const changes = await checkRequests(this.#gate, turn.ofRequest(messages), texts, true);
    return messages.map((message, index) => withText(message, changes.get(index)));
  }

  /** Records each no that resumes the run, since no other hook hears of it. */
  async #passOnRejections({ session }: Turn, messages: ModelMessage[]): Promise<void> {
    for (const [callId, { approved, reason }] of answersIn(messages)) {
      if (!approved) {
        await this.#gate.passOnNo(
          await approvalOf(this.#gate.host, session, callId, inputOf(messages, callId)),
          reason,
        );
      }
    }
  }

  async #event(name: string, input: unknown, id: string, messages: ModelMessage[]): Promise<Event> {
    const { model } = this.given as { model?: string | { modelId: string } };
    const beforeAnyStep = {
      agent: this.options.name,
      model: typeof model === "string" ? model : model?.modelId,
      usage: {},
    };
    const shown = messages.map((message) => this.#shown.get(message)).findLast((each) => each !== undefined);
    const turn = this.#gate.turn(shown ?? beforeAnyStep);
    const call = Event.toolCall(turn, name, input as object, {
      callId: id,
      inputSchema: await schemaOf(this.given.tools?.[name]),
    });
    // An agent that works for a tool has nobody to hand its request to.
    return turn.isNested ? unbound(call) : call;
  }
}

/** A schema that validates may have changed a value's type, so of such a schema only the names are given. */
async function schemaOf(tool: Tool | undefined): Promise<Record<string, unknown>> {
  const { jsonSchema, validate } = asSchema(tool?.inputSchema);
  const schema = await jsonSchema;
  if (validate === undefined) {
    return { ...schema };
  }
  const properties = Object.fromEntries(Object.keys(schema.properties ?? {}).map((name) => [name, {}]));
  return { properties, additionalProperties: true };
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
