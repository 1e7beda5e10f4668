/** Follows the runs of the OpenAI Agents SDK: their requests, answers, model calls and handoffs. */

import type { Agent, GuardrailFunctionOutput, Model, ModelRequest, RunContext, StreamEvent } from "@openai/agents";

import { Blocked } from "./errors.js";
import { asText, type Gate, type Message } from "./gate.js";
import { checkRequests } from "./requests.js";
import { runKey, type Shown, type StepTurn } from "./step-turn.js";
import type { Approval } from "./values.js";
import type { Turn } from "./turn.js";

export type AnyAgent = Agent<any, any>;

const GUARDRAIL_NAME = "callward";
/** How far back the log is searched for the chain of a run that was resumed in a new process. */
const RECALLED_RECORDS = 500;

interface RunNotes {
  /** For each agent by name, the agents that handed the run on until it got it. */
  handoffs: Map<string, string[]>;
  /** Whether a person may have answered a call. A run that was not seen to start has been resumed. */
  hasPaused: boolean;
  /** The approvals that there were when the run was last resumed. */
  waiting?: Promise<Approval[]>;
}

const notes = new WeakMap<RunContext, RunNotes>();
/** The model behind each judged one, so that a clone's is not judged twice. */
const ownModels = new WeakMap<Model, Model>();

export function notesOf(context: RunContext, hasPaused = true): RunNotes {
  const found: RunNotes = notes.get(context) ?? { handoffs: new Map(), hasPaused };
  notes.set(context, found);
  return found;
}

/** Judges the steps of a run that are not tool calls, and knows the turn of each step. */
export class Runs {
  /** The latest run of each agent in each turn. The SDK does not tell a model which run it is in. */
  readonly #active = new WeakMap<Turn, WeakMap<AnyAgent, RunContext>>();
  readonly #models = new WeakMap<AnyAgent, Model>();
  readonly #watched = new WeakSet<AnyAgent>();

  constructor(readonly gate: Gate) {}

  /** Gives the agent the guardrails, the listener and the judged model that it lacks. */
  watch(agent: AnyAgent): void {
    if (!agent.inputGuardrails.some(({ execute }) => execute === this.#checkRequest)) {
      const request = { name: GUARDRAIL_NAME, execute: this.#checkRequest, runInParallel: false };
      agent.inputGuardrails = [request, ...agent.inputGuardrails];
    }
    if (!agent.outputGuardrails.some(({ execute }) => execute === this.#checkAnswer)) {
      agent.outputGuardrails = [...agent.outputGuardrails, { name: GUARDRAIL_NAME, execute: this.#checkAnswer }];
    }
    if (typeof agent.model === "object" && agent.model !== this.#models.get(agent)) {
      agent.model = this.#judgedModel(agent, ownModels.get(agent.model) ?? agent.model);
      this.#models.set(agent, agent.model);
    }
    if (!this.#watched.has(agent)) {
      this.#watched.add(agent);
      agent.on("agent_handoff", (context, next) => noteHandoff(notesOf(context), agent.name, next.name));
    }
  }

  noteActive(agent: AnyAgent, context: RunContext): void {
    const key = runKey(this.gate.source);
    this.#active.set(key, (this.#active.get(key) ?? new WeakMap()).set(agent, context));
  }

  async turn(
    agent: AnyAgent,
    context: RunContext | undefined,
    usage: Shown["usage"] = context?.usage,
  ): Promise<StepTurn> {
    const shown = { agent: agent.name, model: modelName(agent.model), usage };
    const handoffs = context ? notesOf(context).handoffs : new Map<string, string[]>();
    const chain = handoffs.get(agent.name) ?? (await this.#recallHandoffs(this.gate.turn(shown)));
    handoffs.set(agent.name, chain);
    return this.gate.turn({ ...shown, handoffs: chain });
  }

  /** A saved run does not show its handoffs, so they come from the agent's last decision. */
  async #recallHandoffs({ agents, session }: Turn): Promise<string[]> {
    const callers = agents.slice(0, -1);
    const records = await this.gate.host.store.records({ session, last: RECALLED_RECORDS });
    const chains = records.map((record) => (record.context as { agents?: unknown } | undefined)?.agents);
    const isItsOwn = (chain: unknown): chain is string[] =>
      Array.isArray(chain) && chain.at(-1) === agents.at(-1) && callers.every((name, index) => chain[index] === name);
    return chains.findLast(isItsOwn)?.slice(callers.length, -1) ?? [];
  }

  readonly #checkRequest = async ({ agent, context, input }: GuardrailArguments): Promise<GuardrailFunctionOutput> => {
    notesOf(context, false).handoffs.set(agent.name, []);
    const turn = (await this.turn(agent, context)).ofRequest(input ?? []);
    return asGuardrail(checkRequests(this.gate, turn, messagesOf(input), false));
  };

  readonly #checkAnswer = async ({
    agent,
    context,
    agentOutput,
  }: GuardrailArguments): Promise<GuardrailFunctionOutput> =>
    asGuardrail(this.gate.checkText(await this.turn(agent, context), "response", asText(agentOutput), false));

  /** Returns a model that the SDK takes for this one, and whose calls are judged. */
  #judgedModel(agent: AnyAgent, model: Model): Model {
    const activeRun = (): RunContext | undefined => this.#active.get(runKey(this.gate.source))?.get(agent);
    const before = async ({ systemInstructions: text, input }: ModelRequest): Promise<void> => {
      const system = text ? [{ role: "system", text }] : [];
      await this.gate.checkModelRequest(await this.turn(agent, activeRun()), [...system, ...messagesOf(input)]);
    };
    const after = async ({
      output,
      usage,
    }: {
      output: object[];
      usage: NonNullable<Shown["usage"]>;
    }): Promise<void> => {
      const context = activeRun();
      const inputTokens = (context?.usage.inputTokens ?? 0) + (usage.inputTokens ?? 0);
      const outputTokens = (context?.usage.outputTokens ?? 0) + (usage.outputTokens ?? 0);
      const text = messagesOf(output).map((message) => message.text);
      const tools = output.flatMap((item) => ("callId" in item && "name" in item ? [String(item.name)] : []));
      await this.gate.checkModelResponse(
        await this.turn(agent, context, { inputTokens, outputTokens }),
        text.join("\n"),
        tools,
      );
    };
    const methods: Model = {
      async getResponse(request) {
        await before(request);
        const response = await model.getResponse(request);
        await after(response);
        return response;
      },
      async *getStreamedResponse(request): AsyncIterable<StreamEvent> {
        await before(request);
        for await (const event of model.getStreamedResponse(request)) {
          if (event.type === "response_done") {
            await after(event.response);
          }
          yield event;
        }
      },
    };
    const judged = new Proxy(model, {
      get(target, key) {
        const value: unknown = Reflect.get(Object.hasOwn(methods, key) ? methods : target, key);
        return typeof value === "function" && key !== "constructor" ? value.bind(target) : value;
      },
    });
    ownModels.set(judged, model);
    return judged;
  }
}

interface GuardrailArguments {
  agent: AnyAgent;
  context: RunContext;
  input?: string | object[];
  agentOutput?: unknown;
}

async function asGuardrail(checking: Promise<unknown>): Promise<GuardrailFunctionOutput> {
  try {
    await checking;
  } catch (error) {
    if (error instanceof Blocked) {
      return { tripwireTriggered: true, outputInfo: error.decision };
    }
    throw error;
  }
  return { tripwireTriggered: false, outputInfo: null };
}

function noteHandoff({ handoffs }: RunNotes, source: string, next: string): void {
  const chain = [...(handoffs.get(source) ?? []), source];
  // A run that comes back to an agent has the chain that it had then.
  handoffs.set(next, chain.includes(next) ? chain.slice(0, chain.indexOf(next)) : chain);
}

function modelName(model: string | Model): string | undefined {
  const { model: name, _model: ownName } = model as { model?: unknown; _model?: unknown };
  return [model, name, ownName].find((each): each is string => typeof each === "string" && each !== "");
}

/** Returns the role and the text of each message and each tool's output. */
function messagesOf(items: string | object[] = []): Message[] {
  if (typeof items === "string") {
    return [{ role: "user", text: items }];
  }
  const messages: Message[] = [];
  for (const { role, content, output } of items as { role?: string; content?: unknown; output?: unknown }[]) {
    const parts = [role ? content : output].flat() as (string | { text?: string } | undefined)[];
    const texts = parts
      .map((part) => (typeof part === "string" ? part : part?.text))
      .filter((text) => text !== undefined);
    if (texts.length > 0 || role === "user") {
      messages.push({ role: role ?? "tool", text: texts.join("\n") });
    }
  }
  return messages;
}
