// Write a callward policy in JavaScript. Export `definePolicy({...})` from policy.js, and run `callward build`.
// An exception denies the event, with the cause `policy_error` and the exception's message.

/**
 * @typedef {"request" | "llm_request" | "tool_call" | "tool_result" | "llm_response" | "response"} Phase
 * @typedef {"abstain" | "allow" | "ask" | "deny"} Outcome
 * @typedef {{session: string, id: string, agents: string[], interactive: boolean, background: boolean}} Turn
 * @typedef {{name: string, server: string}} Tool
 * @typedef {{key: string, action: "set" | "increment" | "delete" | "append", value: unknown}} StateUpdate
 */

/**
 * The commands, paths and URLs in a tool call. `unknown` says why they may be incomplete.
 * @typedef {object} Facts
 * @property {{program: string, args: string[], computed: number[]}[]} commands
 * @property {string[]} reads
 * @property {string[]} writes
 * @property {string[]} recursive
 * @property {{path: string, target: string}[]} links
 * @property {{scheme: string, host: string, port: number, path: string}[]} urls
 * @property {string[]} unknown
 */

/**
 * @template Config
 * @typedef {object} Policy
 * @property {string} name
 * @property {string} [version]
 * @property {Phase[]} phases
 * @property {string[]} [rules] Named so that `callward test` can list those never reached.
 * @property {(table: Record<string, unknown>) => Config} [configure] Checks the `[config]` table, once.
 * @property {(event: Event, config: Config) => Verdict | null | undefined} evaluate Returning nothing abstains.
 */

/**
 * Gives a policy its types, and returns it as it is.
 * @template [Config=undefined]
 * @param {Policy<Config>} policy
 * @returns {Policy<Config>}
 */
export function definePolicy(policy) {
  return policy;
}

/** A mistake in the configuration. */
export class ConfigError extends Error {
  /**
   * @param {string} message
   * @param {{at?: string, help?: string}} [options] `at` is a JSON pointer, by which the host shows the place.
   */
  constructor(message, { at = "", help } = {}) {
    super(message);
    this.at = at;
    this.help = help;
  }

  /**
   * Throws if any setting is left over, so that a misspelt one stops the folder from loading.
   * @param {Record<string, unknown>} others
   */
  static refuseUnknown(others) {
    for (const key of Object.keys(others)) throw new ConfigError(`unknown setting \`${key}\``, { at: `/${key}` });
  }
}

/** An event. Only the parts that a policy reads are copied into its sandbox. */
export class Event {
  /** @type {(pointer: string) => any} */
  #read;

  /**
   * @param {Phase} phase
   * @param {Turn} turn
   * @param {Tool | undefined} tool
   * @param {(pointer: string) => any} read
   */
  constructor(phase, turn, tool, read) {
    this.phase = phase;
    this.turn = turn;
    this.tool = tool;
    this.#read = read;
  }

  /**
   * The value at a JSON pointer, such as `/context/actor/run_as`. Null is undefined. Each read makes a new copy.
   * @param {string} pointer
   * @returns {any}
   */
  get(pointer) {
    return this.#read(pointer) ?? undefined;
  }

  /**
   * The payload: text, a call, a result or a model's message, by phase.
   * @returns {any}
   */
  get data() {
    return this.get("/data");
  }

  /**
   * The tool call's arguments, in either tool phase.
   * @returns {Record<string, any>}
   */
  get arguments() {
    return this.get(this.phase === "tool_result" ? "/request_data/arguments" : "/data/arguments") ?? {};
  }

  /** @returns {Record<string, any>} */
  get context() {
    return this.get("/context") ?? {};
  }

  /**
   * This policy's own state. Change it through the verdict.
   * @returns {Record<string, any>}
   */
  get state() {
    return this.get("/session_state") ?? {};
  }

  /** @returns {Record<string, string>} */
  get labels() {
    return this.get("/context/labels") ?? {};
  }

  /** @returns {Facts} */
  get facts() {
    return { commands: [], reads: [], writes: [], recursive: [], links: [], urls: [], unknown: [], ...this.get("/facts") };
  }

  /**
   * An event for a unit test.
   * @param {Phase} phase
   * @param {unknown} data
   * @param {Record<string, any>} [fields] Its others, such as `session_state`, `context` and `facts`.
   */
  static of(phase, data, fields = {}) {
    const { session = "", turn = "", agents = [], interactive = true, background = false } = fields.context ?? {};
    /** @param {string} pointer */
    const read = (pointer) => {
      const keys = pointer.split("/").slice(1);
      const whole = JSON.parse(JSON.stringify({ type: phase, data, ...fields }));
      return keys.reduce((value, key) => value?.[key.replaceAll("~1", "/").replaceAll("~0", "~")], whole);
    };
    return new Event(phase, { session, id: turn, agents, interactive, background }, fields.tool, read);
  }

  /**
   * A call for a unit test.
   * @param {string} name
   * @param {Record<string, unknown>} [args]
   * @param {Record<string, any>} [fields]
   */
  static toolCall(name, args = {}, fields = {}) {
    return Event.of("tool_call", { name, arguments: args }, { target: name, tool: { name, server: "" }, ...fields });
  }

  /**
   * A result for a unit test.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @param {unknown} result
   * @param {Record<string, any>} [fields]
   */
  static toolResult(name, args, result, fields = {}) {
    const own = { target: name, tool: { name, server: "" }, request_data: { name, arguments: args } };
    return Event.of("tool_result", { result, is_error: false }, { ...own, ...fields });
  }
}

/** A policy's answer. Start from one of the four outcomes and chain the rest. Each method returns a new verdict. */
export class Verdict {
  /** @type {unknown} */
  replacement = undefined;
  /** @type {readonly StateUpdate[]} */
  stateUpdates = [];
  /** @type {readonly {name: string, value: string}[]} */
  labels = [];
  /** @type {readonly {name: string, reason?: string}[]} */
  rules = [];

  /**
   * @param {Outcome} outcome
   * @param {string} [reason]
   * @param {string} [rule] A remembered answer covers only this rule.
   */
  constructor(outcome, reason, rule) {
    this.outcome = outcome;
    this.reason = reason;
    this.rule = rule;
  }

  /** No opinion. Updates and a replacement still count. */
  static abstain() {
    return new Verdict("abstain");
  }

  /** @param {{reason?: string, rule?: string}} [options] */
  static allow({ reason, rule } = {}) {
    return new Verdict("allow", reason, rule);
  }

  /**
   * @param {string} reason
   * @param {{rule?: string}} [options]
   */
  static ask(reason, { rule } = {}) {
    return new Verdict("ask", reason, rule);
  }

  /**
   * @param {string} reason
   * @param {{rule?: string}} [options]
   */
  static deny(reason, { rule } = {}) {
    return new Verdict("deny", reason, rule);
  }

  /**
   * Replaces the event's `data`. The operator must have set `rewrite = true`.
   * @param {unknown} data
   */
  replace(data) {
    return this.#with({ replacement: data });
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    return this.#update({ key, action: "set", value });
  }

  /** @param {string} key */
  increment(key, by = 1) {
    return this.#update({ key, action: "increment", value: by });
  }

  /**
   * @param {string} key
   * @param {unknown} item
   */
  append(key, item) {
    return this.#update({ key, action: "append", value: item });
  }

  /** @param {string} key */
  delete(key) {
    return this.#update({ key, action: "delete", value: null });
  }

  /**
   * Sets one of the session's labels. The operator must have listed it in `labels`.
   * @param {string} name
   * @param {string} value
   */
  label(name, value) {
    return this.#with({ labels: [...this.labels, { name, value }] });
  }

  /**
   * Names one of several rules that it rests on, each of which needs its own answer. Name them all.
   * @param {string} name
   * @param {string} [reason]
   */
  nameRule(name, reason) {
    return this.#with({ rules: [...this.rules, { name, reason }] });
  }

  /** @param {StateUpdate} update */
  #update(update) {
    return this.#with({ stateUpdates: [...this.stateUpdates, update] });
  }

  /**
   * @param {Partial<Verdict>} changes
   * @returns {Verdict}
   */
  #with(changes) {
    return Object.assign(new Verdict(this.outcome), this, changes);
  }
}
