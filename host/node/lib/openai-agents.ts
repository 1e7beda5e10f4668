/**
 * Guards an agent of the OpenAI Agents SDK.
 *
 * An ASK becomes one of the run's interruptions. A DENY becomes the tool's output, whose reason the model reads.
 */

import { Agent, getAllMcpTools } from "@openai/agents";
import type { RunContext, RunToolApprovalItem, Tool } from "@openai/agents";

import { ApprovalError, CallwardError } from "./errors.js";
import { approvalOf } from "./calls.js";
import { Gate, unseen } from "./gate.js";
import type { Host } from "./host.js";
import { Runs, type AnyAgent } from "./openai-runs.js";
import { guardTool, parseArguments, passOnRejections } from "./openai-tools.js";
import type { Turn } from "./turn.js";
import type { Answer, Approval } from "./values.js";

export interface GuardOptions {
  /** Without it, run the agent within `turn.run()`. */
  turn?: Turn;
  /** The tools, MCP servers, capabilities and agents to leave as they are. */
  unguarded?: readonly object[];
}

/** What the guard needs of a `RunState`. */
interface PausedRun {
  approve(item: RunToolApprovalItem): void;
  reject(item: RunToolApprovalItem, options?: { message?: string }): void;
}

/** The guard of each agent that has one. */
const guards = new WeakMap<AnyAgent, Guard>();
/** The tools that `asTool` made of a guarded agent. The SDK does not say which agent is behind a tool. */
const guardedAgentTools = new WeakSet<object>();

/**
 * Guards, in place, this agent, those that it hands off to, and their clones. Guard an agent before you call its `asTool`.
 *
 * It throws a `CallwardError`, and changes no agent, if one has something that cannot be guarded and is not in
 * `unguarded`, or is guarded already with another host or turn.
 */
export function guard(agent: AnyAgent, host: Host, options: GuardOptions = {}): Guard {
  const made = new Guard(host, options);
  made.adopt(agent);
  return made;
}

/** Answers the interruptions of a guarded agent. */
class Guard {
  readonly #runs: Runs;
  readonly #unguarded: ReadonlySet<object>;

  constructor(host: Host, { turn, unguarded = [] }: GuardOptions) {
    this.#runs = new Runs(new Gate(host, turn, "openai-agents"));
    this.#unguarded = new Set(unguarded);
  }

  /** Returns callward's question about an interruption. There is none if only the tool asked for it. */
  async approval(item: RunToolApprovalItem): Promise<Approval | undefined> {
    const { gate } = this.#runs;
    const { rawItem } = item;
    if (rawItem.type !== "function_call") {
      return undefined;
    }
    return approvalOf(gate.host, gate.turn().session, rawItem.callId, parseArguments(rawItem.arguments));
  }

  /** Answers an interruption. callward records the answer, and may remember it. The run is told about this call only. */
  async answer(state: PausedRun, item: RunToolApprovalItem, answer: Answer): Promise<void> {
    const approval = await this.approval(item);
    if (approval) {
      await this.#runs.gate.host.store.answer(approval.id, answer);
    } else if (answer.remember) {
      throw new ApprovalError("callward has no question about this call, so it cannot remember an answer.");
    }
    if (answer.approved === true) {
      state.approve(item);
    } else {
      state.reject(item, { message: answer.message });
    }
  }

  /** @internal */
  adopt(agent: AnyAgent): void {
    const found = this.#newAgents(agent);
    found.forEach((each) => this.#checkGuardable(each));
    found.forEach((each) => this.#takeOver(each));
  }

  /** Returns the agents that this one reaches by handoffs, and that have no guard yet. */
  #newAgents(first: AnyAgent): AnyAgent[] {
    const reached = new Set([first]);
    for (const agent of reached) {
      const other = guards.get(agent);
      if (other && !this.#isLike(other)) {
        throw new CallwardError(
          `The agent \`${agent.name}\` is guarded already, with another host or turn. To use it in several turns, ` +
            "guard it without one, and run it within turn.run().",
        );
      }
      const exempt = other ? other.#unguarded : this.#unguarded;
      const targets = agent.handoffs.map((handoff) => (handoff instanceof Agent ? handoff : handoff.agent));
      targets.filter((target) => !exempt.has(target)).forEach((target) => reached.add(target));
    }
    return [...reached].filter((agent) => !guards.has(agent));
  }

  #isLike(other: Guard): boolean {
    const [own, its] = [this.#runs.gate, other.#runs.gate];
    return own.host === its.host && JSON.stringify(own.source) === JSON.stringify(its.source);
  }

  #checkGuardable(agent: AnyAgent): void {
    for (const tool of agent.tools.filter((each) => !this.#unguarded.has(each))) {
      const what = `The tool \`${tool.name}\` of \`${agent.name}\``;
      if (tool.type !== "function") {
        throw unseen(what, "only a function tool lets a call be judged and answered in the run");
      }
      if ("on" in tool && !guardedAgentTools.has(tool)) {
        throw unseen(what, "its agent was not guarded before `asTool` was called");
      }
    }
    if (agent.mcpConfig.includeServerInToolNames && agent.mcpServers.some((server) => !this.#unguarded.has(server))) {
      throw unseen(
        `An MCP server of \`${agent.name}\``,
        "with `includeServerInToolNames` the SDK hides its tools' names",
      );
    }
    for (const capability of (agent as { capabilities?: { type: string }[] }).capabilities ?? []) {
      const isExempt = [...this.#unguarded].some((other) => "type" in other && other.type === capability.type);
      if (!isExempt && (capability.type === "filesystem" || capability.type === "memory")) {
        throw unseen(
          `The ${capability.type} capability of \`${agent.name}\``,
          "it edits files without a function tool",
        );
      }
    }
  }

  /** Overrides public methods of this one agent. Its tools are guarded as a run asks for them, so none is missed. */
  #takeOver(agent: AnyAgent): void {
    guards.set(agent, this);
    this.#runs.watch(agent);
    const { asTool, clone, getAllTools } = agent;
    const servers = new WeakMap<Tool, { name: string }>();
    const methods = {
      asTool: (...args: Parameters<typeof asTool>) => {
        const tool = asTool.apply(agent, args);
        guardedAgentTools.add(tool);
        return tool;
      },
      clone: (...args: Parameters<typeof clone>) => {
        const copy = clone.apply(agent, args);
        this.adopt(copy);
        return copy;
      },
      getAllTools: async (...args: Parameters<typeof getAllTools>) => {
        this.#checkGuardable(agent);
        this.adopt(agent);
        this.#runs.watch(agent);
        const [context] = args;
        this.#runs.noteActive(agent, context);
        const tools = await getAllTools.apply(agent, args);
        await passOnRejections(this.#runs, context);
        return tools.map((tool) => this.#guardTool(agent, tool, servers.get(tool)));
      },
    };
    const serverMethods = agent.mcpConfig.includeServerInToolNames ? {} : { getMcpTools: listServers(agent, servers) };
    for (const [name, value] of Object.entries({ ...methods, ...serverMethods })) {
      Object.defineProperty(agent, name, { value, configurable: true, writable: true });
    }
  }

  #guardTool(agent: AnyAgent, tool: Tool, server: { name: string } | undefined): Tool {
    const isExempt = this.#unguarded.has(server ?? tool) || tool.type !== "function";
    return isExempt ? tool : guardTool(this.#runs, agent, tool, server?.name);
  }
}

export type { Guard };

/** Lists the tools of one MCP server at a time, since a tool does not say which it is from. */
function listServers(agent: AnyAgent, servers: WeakMap<Tool, object>): (context: RunContext) => Promise<Tool[]> {
  return async (runContext) => {
    const { convertSchemasToStrict, errorFunction } = agent.mcpConfig;
    const all: Tool[] = [];
    for (const server of agent.mcpServers) {
      const tools = await getAllMcpTools({
        mcpServers: [server],
        runContext,
        agent,
        convertSchemasToStrict,
        errorFunction,
      });
      tools.forEach((tool) => servers.set(tool, server));
      all.push(...tools);
    }
    return all;
  };
}
