/** Hooks into the function tools of the OpenAI Agents SDK. */

import type { FunctionTool, RunContext, Tool } from "@openai/agents";

import type { Event } from "./event.js";
import { toolCall } from "./gate.js";
import { encode } from "./json.js";
import { notesOf, type AnyAgent, type Runs } from "./openai-runs.js";
import type { Answer, JsonObject } from "./values.js";

type AnyFunctionTool = FunctionTool<any, any, any>;

/** What a run has been told about one tool: the ids of its calls, or true for "always". */
type ToolAnswers = ReturnType<RunContext["toJSON"]>["approvals"][string];

/** Returns a copy of a tool, whose calls are judged as this agent's. */
export function guardTool(runs: Runs, agent: AnyAgent, tool: AnyFunctionTool, server: string | undefined): Tool {
  const { gate } = runs;

  async function eventOf(context: RunContext, given: unknown, id: string | undefined): Promise<Event> {
    const data = { name: tool.name, arguments: withDefaults(given, tool.parameters), server };
    return toolCall(await runs.turn(agent, context), data, { id, schema: tool.parameters });
  }

  /** Stores only the question. The call is counted later, when it is about to run. */
  const needsApproval: AnyFunctionTool["needsApproval"] = async (context, given, id) => {
    const call = await eventOf(context, given, id);
    const decision = await gate.preview(call);
    if (decision.approval) {
      notesOf(context).hasPaused = true;
      return true;
    }
    // Nobody is asked about a call that will be refused.
    return (
      decision.result !== "DENY" &&
      tool.needsApproval(context, (call.asJudged(decision).data as JsonObject).arguments, id)
    );
  };

  const invoke: AnyFunctionTool["invoke"] = async (context, input, details) => {
    const id = details?.toolCall?.callId;
    const call = await eventOf(context, parseArguments(input), id);
    const run = (args: unknown): Promise<unknown> => tool.invoke(context, encode(args), details);
    // An agent that resumes within this tool was judged and counted before it paused.
    const isResumed = "on" in tool && details?.resumeState !== undefined;

    if (id !== undefined && !isResumed && notesOf(context).hasPaused) {
      const answer = answerAbout(id, context.toJSON().approvals[toolNameOf(details)]);
      const approval = await gate.passOn(call.context.session, id, answer);
      const refusal = await gate.refusalOf(call, approval);
      if (refusal !== undefined) {
        return refusal;
      }
    }
    const outcome = await (isResumed
      ? gate.runAdmitted(call, run, details.signal)
      : gate.run(call, run, details?.signal));
    return "refusal" in outcome ? outcome.refusal : outcome.result;
  };

  // The SDK keeps some of a tool's settings under symbols that a spread would leave out.
  const copy = Object.create(Object.getPrototypeOf(tool), Object.getOwnPropertyDescriptors(tool));
  return Object.assign(copy, { needsApproval, invoke });
}

/** Gives callward each no that a person gave to the run. The SDK calls no hook for such a call. */
export async function passOnRejections(runs: Runs, context: RunContext): Promise<void> {
  if (!notesOf(context).hasPaused) {
    return;
  }
  const { session } = runs.gate.turn();
  const told = context.toJSON().approvals;
  for (const { session: itsSession, call_id: id, tool } of await runs.gate.host.store.approvals()) {
    if (itsSession !== session || id === null || tool === null) {
      continue;
    }
    // An approval does not say which namespace its tool is in.
    const names = Object.keys(told).filter((name) => name === tool.name || name.endsWith(`.${tool.name}`));
    const answers = names.map((name) => answerAbout(id, told[name]));
    const no = answers.find((answer) => answer?.approved === false);
    if (no && !answers.some((answer) => answer?.approved)) {
      await runs.gate.passOn(session, id, no);
    }
  }
}

/** Returns what `state.approve` or `state.reject` said about a call. An answer about that call beats "always". */
function answerAbout(callId: string, told: ToolAnswers | undefined): Answer | undefined {
  const names = (calls: boolean | string[] | undefined): boolean => Array.isArray(calls) && calls.includes(callId);
  if (names(told?.rejected) || (told?.rejected === true && !names(told.approved))) {
    return { approved: false, message: told?.messages?.[callId] ?? told?.stickyRejectMessage };
  }
  if (told?.approved === true) {
    return { approved: true, remember: "tool" };
  }
  return names(told?.approved) ? { approved: true } : undefined;
}

/** Returns the name under which the run keeps its answers about this call's tool. */
function toolNameOf(details: Parameters<AnyFunctionTool["invoke"]>[2]): string {
  const { name = "", namespace } = details?.toolCall ?? {};
  return namespace && namespace !== name ? `${namespace}.${name}` : name;
}

/** Text that is not JSON goes to the host as it is, and is denied there. */
function parseArguments(input: string): unknown {
  try {
    return JSON.parse(input || "{}");
  } catch {
    return input;
  }
}

/** Fills in the defaults of a schema's top-level properties. */
function withDefaults(given: unknown, schema: { properties?: Record<string, { default?: unknown }> }): unknown {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    return given;
  }
  const filled: JsonObject = { ...given };
  for (const [name, property] of Object.entries(schema.properties ?? {})) {
    if (filled[name] === undefined && property?.default !== undefined) {
      filled[name] = property.default;
    }
  }
  return filled;
}
