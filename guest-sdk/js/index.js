// Write a callward policy in JavaScript or TypeScript. Export `definePolicy({...})` from policy.js
// or policy.ts, and run `callward build`. An exception denies the event, as `policy_error`.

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
 * @property {{program: string, args: string[], computed: number[], remote: boolean, input: string}[]} commands
 * @property {{program: string, args: string[], computed: number[], remote: boolean, input: string}[]} wrappers
 * @property {string[]} reads
 * @property {string[]} writes
 * @property {string[]} recursive
 * @property {string[]} removes
 * @property {string[]} unpacks
 * @property {string[]} unshown
 * @property {{path: string, target: string}[]} links
 * @property {string[]} worktrees
 * @property {{scheme: string, host: string, port: number, path: string}[]} urls
 * @property {string[]} unknown
 * @property {{kind: string, path: string, unknown: string}[]} assumptions
 */

/**
 * @template Config
 * @typedef {object} Policy
 * @property {string} name The policy's own name. Decisions use its file's name.
 * @property {string} [version] The default is "0.0.0".
 * @property {Phase[]} phases The phases that it can judge. The operator may choose fewer.
 * @property {string[]} [rules] Named so that `callward test` can list those never reached.
 * @property {(table: Record<string, unknown>) => Config} [configure]
 *   Checks the `[config]` table. Without it, the policy takes no settings.
 * @property {(event: Event, config: Config) => Verdict | null | undefined} evaluate
 *   Judges one event. Returning nothing abstains.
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

/** A mistake in the configuration. Throwing one from `configure` stops the folder from loading. */
export class ConfigError extends Error {
  /**
   * @param {string} message
   * @param {{at?: string, help?: string}} [options] `at` is a JSON pointer into the `[config]`
   *   table, by which the host finds the line. `help` says how to put the mistake right.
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
    const [key] = Object.keys(others);
    if (key !== undefined) {
      throw new ConfigError(`unknown setting \`${key}\``, { at: `/${key}` });
    }
  }
}

/** The step that a policy judges. Only the parts that it reads are copied into its sandbox. */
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
   * The value at a JSON pointer, such as `/context/actor/run_as`, or undefined if it is missing or
   * null. Each read makes a new copy.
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
    const call = this.phase === "tool_result" ? "/request_data" : "/data";
    return this.get(`${call}/arguments`) ?? {};
  }

  /**
   * All of the turn's context, such as `actor`, `workspace` and `model`.
   * @returns {Record<string, any>}
   */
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

  /**
   * The session's labels, which all of its policies share.
   * @returns {Record<string, string>}
   */
  get labels() {
    return this.get("/context/labels") ?? {};
  }

  /**
   * When the event is judged. In a unit test that gives no `time`, it is now.
   * @returns {Date}
   */
  get time() {
    return new Date(this.get("/time") ?? Date.now());
  }

  /**
   * What the host found in the tool call. A policy that reads these must check `unknown` too.
   * @returns {Facts}
   */
  get facts() {
    const paths = { reads: [], writes: [], recursive: [], removes: [], unpacks: [], unshown: [], links: [] };
    const empty = { commands: [], wrappers: [], ...paths, worktrees: [], urls: [], unknown: [], assumptions: [] };
    return { ...empty, ...this.get("/facts") };
  }

  /**
   * An event for a unit test.
   * @param {Phase} phase
   * @param {unknown} data
   * @param {Record<string, any>} [fields] Other keys, such as `session_state` and `facts`.
   */
  static of(phase, data, fields = {}) {
    const context = fields.context ?? {};
    const { session = "", turn: id = "", agents = [], interactive = true, background = false } = context;
    const turn = { session, id, agents, interactive, background };
    /** @param {string} pointer */
    const read = (pointer) => {
      // Going through JSON gives the policy a copy, as the host does.
      const copy = JSON.parse(JSON.stringify({ type: phase, data, ...fields }));
      return valueAt(copy, pointer);
    };
    return new Event(phase, turn, fields.tool, read);
  }

  /**
   * A call for a unit test.
   * @param {string} name
   * @param {Record<string, unknown>} [args]
   * @param {Record<string, any>} [fields]
   */
  static toolCall(name, args = {}, fields = {}) {
    const defaults = { target: name, tool: { name, server: "" } };
    return Event.of("tool_call", { name, arguments: args }, { ...defaults, ...fields });
  }

  /**
   * A result for a unit test.
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @param {unknown} result
   * @param {Record<string, any>} [fields]
   */
  static toolResult(name, args, result, fields = {}) {
    const defaults = { target: name, tool: { name, server: "" }, request_data: { name, arguments: args } };
    return Event.of("tool_result", { result, is_error: false }, { ...defaults, ...fields });
  }
}

/**
 * The value at a JSON pointer, or undefined if nothing is there.
 * @param {any} root
 * @param {string} pointer
 */
function valueAt(root, pointer) {
  let value = root;
  for (const segment of pointer.split("/").slice(1)) {
    const key = segment.replaceAll("~1", "/").replaceAll("~0", "~");
    value = value?.[key];
  }
  return value;
}

/** @param {string | {rule?: string}} options */
function ruleIn(options) {
  return typeof options === "string" ? options : options.rule;
}

/**
 * A policy's answer. Start from one of the four outcomes and chain the rest. Each method returns a
 * new verdict.
 * @example
 * Verdict.ask("That is a large refund.", { rule: "large" }).increment("refunded", 9000);
 */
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

  /**
   * Lets the step go ahead, unless another policy is stricter.
   * @param {string | {reason?: string, rule?: string}} [options] A string is the reason.
   */
  static allow(options = {}) {
    const { reason, rule } = typeof options === "string" ? { reason: options } : options;
    return new Verdict("allow", reason, rule);
  }

  /**
   * Has a person approve the step first. A remembered answer covers only this `rule`.
   * @param {string} reason
   * @param {string | {rule?: string}} [options] A string is the rule.
   */
  static ask(reason, options = {}) {
    return new Verdict("ask", reason, ruleIn(options));
  }

  /**
   * Stops the step, whatever other policies say.
   * @param {string} reason
   * @param {string | {rule?: string}} [options] A string is the rule.
   */
  static deny(reason, options = {}) {
    return new Verdict("deny", reason, ruleIn(options));
  }

  /**
   * Replaces the event's `data`. The operator must have set `rewrite = true`.
   * @param {unknown} data
   */
  replace(data) {
    return this.#with({ replacement: data });
  }

  /**
   * Sets a key of the policy's state.
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    return this.#update({ key, action: "set", value });
  }

  /**
   * Adds to a number in the policy's state. A missing key counts as 0.
   * @param {string} key
   */
  increment(key, by = 1) {
    return this.#update({ key, action: "increment", value: by });
  }

  /**
   * Appends to a list in the policy's state. A missing key counts as an empty list.
   * @param {string} key
   * @param {unknown} item
   */
  append(key, item) {
    return this.#update({ key, action: "append", value: item });
  }

  /**
   * Removes a key of the policy's state.
   * @param {string} key
   */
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
   * Names one of several rules behind the verdict. Each needs its own answer. Name them all.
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
