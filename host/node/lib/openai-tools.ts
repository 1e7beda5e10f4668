/** Hooks into the function tools of the OpenAI Agents SDK. */

import type { FunctionTool, RunContext, Tool } from "@openai/agents";

import type { Event } from "./event.js";
import { toolCall } from "./gate.js";
import { encode } from "./json.js";
import { notesOf, type AnyAgent, type Runs } from "./openai-runs.js";
import type { Answer, JsonObject } from "./values.js";

type AnyFunctionTool = FunctionTool<any, any, any>;

/** The SDK says that a call which was never made is approved only after `alwaysApprove`. */
const UNUSED_CALL_ID = "a call that was never made";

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
      const approval = await gate.passOn(call.context.session, id, answerInRun(context, toolNameOf(details), id));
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
  for (const { session: itsSession, call_id: id, tool } of await runs.gate.host.store.approvals()) {
    const answer = itsSession === session && id && tool ? answerInRun(context, tool.name, id) : undefined;
    if (id && answer?.approved === false) {
      await runs.gate.passOn(session, id, answer);
    }
  }
}

/** Returns what `state.approve` or `state.reject` told the run about a call. */
function answerInRun(context: RunContext, toolName: string, callId: string): Answer | undefined {
  const approved = context.isToolApproved({ toolName, callId });
  if (approved !== true) {
    return approved === false ? { approved, message: context.getRejectionMessage(toolName, callId) } : undefined;
  }
  const isAlways = context.isToolApproved({ toolName, callId: UNUSED_CALL_ID }) === true;
  return { approved, remember: isAlways ? "tool" : undefined };
}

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
