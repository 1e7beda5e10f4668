/** Hooks into the function tools of the OpenAI Agents SDK. */

import { isDeepStrictEqual } from "node:util";

import type { FunctionTool, RunContext, Tool } from "@openai/agents";

import { argumentsOf, withDefaults } from "./calls.js";
import { Event } from "./event.js";
import { explain } from "./gate.js";
import { encode } from "./json.js";
import { notesOf, type AnyAgent, type Runs } from "./openai-runs.js";
import type { Answer, Approval } from "./values.js";

type AnyFunctionTool = FunctionTool<any, any, any>;

/** What a run has been told about one tool: the ids of its calls, or true for "always". */
type ToolAnswers = ReturnType<RunContext["toJSON"]>["approvals"][string];

/** Returns a copy of a tool, whose calls are judged as this agent's. */
export function guardTool(runs: Runs, agent: AnyAgent, tool: AnyFunctionTool, server: string | undefined): Tool {
  const { gate } = runs;

  async function eventOf(context: RunContext, given: unknown, id: string | undefined): Promise<Event> {
    const args = withDefaults(given, tool.parameters) as object;
    return Event.toolCall(await runs.turn(agent, context), tool.name, args, {
      server,
      callId: id,
      inputSchema: tool.parameters,
    });
  }

  /** Stores only the question. The call is counted later, when it is about to run. */
  const needsApproval: AnyFunctionTool["needsApproval"] = async (context, given, id) => {
    const call = await eventOf(context, given, id);
    const decision = await gate.preview(call);
    if (decision.approval) {
      Object.assign(notesOf(context), { hasPaused: true, waiting: undefined });
      return true;
    }
    // Nobody is asked about a call that will be refused.
    return decision.result !== "DENY" && tool.needsApproval(context, argumentsOf(call.asJudged(decision)), id);
  };

  const invoke: AnyFunctionTool["invoke"] = async (context, input, details) => {
    const { toolCall, resumeState, signal } = details ?? {};
    let call = await eventOf(context, parseArguments(input), toolCall?.callId);
    // An agent that resumes within this tool was judged and counted before it paused.
    if (resumeState === undefined || !(await gate.mayGoOn(call))) {
      const notes = notesOf(context);
      const answer = async (approvalId: string): Promise<Answer | undefined> => {
        const given = answerAbout(String(toolCall?.callId), context.toJSON().approvals[toolNameOf(details)]);
        // The siblings are answered side by side, so the first to get here notes them all.
        const isCovered =
          !given?.remember || isCoveredByAlways(approvalId, await (notes.waiting ??= gate.host.store.approvals()));
        return isCovered ? given : undefined;
      };
      const ruling = await gate.admit(call, { wasPaused: notes.hasPaused, answer, signal });
      if (!ruling.decision.allowed) {
        return explain(ruling.decision);
      }
      call = ruling.call;
    }
    const outcome = await gate.run(call, (args) => tool.invoke(context, encode(args), details), signal);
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
  const approvals = (await runs.gate.host.store.approvals()).filter((approval) => approval.session === session);
  for (const approval of approvals) {
    const { call_id: id, tool } = approval;
    // The run knows a call only by its id. If another run has used that too, the no may not be for this approval.
    if (id === null || tool === null || approvals.some((other) => other !== approval && other.call_id === id)) {
      continue;
    }
    // An approval does not say which namespace its tool is in.
    const names = Object.keys(told).filter((name) => name === tool.name || name.endsWith(`.${tool.name}`));
    const answers = names.map((name) => answerAbout(id, told[name]));
    const no = answers.find((answer) => answer?.approved === false);
    if (no && !answers.some((answer) => answer?.approved)) {
      await runs.gate.passOnNo(approval, no.message);
    }
  }
}

/**
 * Whether `alwaysApprove` answers this question.
 *
 * The run does not say which of a tool's calls that was said about. So it covers only a question whose rules each of the
 * others has too.
 */
function isCoveredByAlways(approvalId: string, approvals: Approval[]): boolean {
  const own = approvals.find(({ id }) => id === approvalId);
  const isSibling = ({ status, call_id, session, tool }: Approval): boolean =>
    status === "pending" && call_id !== null && session === own?.session && isDeepStrictEqual(tool, own.tool);
  const siblings = approvals.filter(isSibling);
  const isShared = ({ policy, rule }: Approval["asks"][number]): boolean =>
    siblings.every(({ asks }) => asks.some((ask) => ask.policy === policy && ask.rule === rule));
  return own !== undefined && own.asks.every(isShared);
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
export function parseArguments(input: string): unknown {
  try {
    return JSON.parse(input || "{}");
  } catch {
    return input;
  }
}
