/** The context that a call is judged in. */

import { AsyncLocalStorage } from "node:async_hooks";

import { encode } from "./json.js";

/** The keys of an event's `context`. Any others reach policies untouched. */
export interface TurnContext {
  session?: string;
  turn?: string;
  /** The chain of agents, from the first to the one that is acting. */
  agents?: readonly string[];
  interactive?: boolean;
  background?: boolean;
  /** On whose behalf. A string is short for `{ run_as }`. */
  actor?: string | { run_as?: string; client_id?: string };
  workspace?: string;
  cwd?: string;
  home?: string;
  model?: string;
  harness?: string;
  usage?: Record<string, number>;
  labels?: Record<string, string>;
  [key: string]: unknown;
}

/** The name of the first agent, in a turn that names none. */
const ROOT_AGENT = "root";

const bound = new AsyncLocalStorage<Turn>();

/**
 * Who is acting, where, and whether anyone can answer a question.
 *
 * A turn is a value, and stays valid after the turn has ended. `new Turn(turn.toJSON())` is the same turn, also in
 * another thread.
 */
export class Turn {
  readonly #json: string;
  readonly #context: TurnContext;

  /** Makes a turn from an event's `context`, which must say whether it is `interactive`. */
  constructor(context: TurnContext) {
    if (typeof context?.interactive !== "boolean") {
      throw new TypeError("a turn must say whether anyone can answer: set `interactive` to true or false");
    }
    const actor = typeof context.actor === "string" ? { run_as: context.actor } : context.actor;
    this.#json = encode({ ...context, actor });
    this.#context = JSON.parse(this.#json);
  }

  /** A turn in which a person can be asked. */
  static interactive(session: string, context: TurnContext = {}): Turn {
    return new Turn({ ...context, session: requireSession(session), interactive: true });
  }

  /** A turn in which nobody can answer. An ASK is denied, unless an answer is remembered. */
  static unattended(session: string, context: TurnContext = {}): Turn {
    return new Turn({ ...context, session: requireSession(session), interactive: false });
  }

  /** The turn that `run` has bound, if any. */
  static current(): Turn | undefined {
    return bound.getStore();
  }

  /** The session's id, or empty if the turn has none. */
  get session(): string {
    return this.#context.session ?? "";
  }

  /** The chain of agents, from the first to the one that is acting. */
  get agents(): string[] {
    return [...(this.#context.agents ?? [])];
  }

  /** Whether a person can be asked. */
  get isInteractive(): boolean {
    return this.#context.interactive === true;
  }

  /** Returns a copy with these keys set. */
  replace(context: TurnContext): Turn {
    return new Turn({ ...this.#context, ...context });
  }

  /** The turn of an agent that this one starts. An unattended turn's child is unattended. */
  child(agent: string): Turn {
    const parents = this.agents.length > 0 ? this.agents : [ROOT_AGENT];
    return this.replace({ agents: [...parents, agent] });
  }

  /** The same turn, for work that runs apart from it. */
  background(): Turn {
    return this.replace({ background: true });
  }

  /** Calls a function in this turn, which also reaches the promises and timers that it starts. */
  run<R>(work: () => R): R {
    return bound.run(this, work);
  }

  /** Makes a function run in this turn, wherever it is called. */
  bind<A extends unknown[], R>(work: (...args: A) => R): (...args: A) => R {
    return (...args) => this.run(() => work(...args));
  }

  /** Returns a copy of the turn as an event's `context`. */
  toJSON(): TurnContext {
    return JSON.parse(this.#json);
  }
}

/** Turns with no session share their state, so an id that is undefined by mistake must not make one. */
function requireSession(session: string): string {
  if (typeof session !== "string") {
    throw new TypeError(`a turn's session is a string, not ${String(session)}`);
  }
  return session;
}
