export type Phase = "request" | "llm_request" | "tool_call" | "tool_result" | "llm_response" | "response";
export type Outcome = "abstain" | "allow" | "ask" | "deny";
export type Turn = {
    session: string;
    id: string;
    agents: string[];
    interactive: boolean;
    background: boolean;
};
export type Tool = {
    name: string;
    server: string;
};
export type StateUpdate = {
    key: string;
    action: "set" | "increment" | "delete" | "append";
    value: unknown;
};
export type Facts = {
    commands: {
        program: string;
        args: string[];
        computed: number[];
        remote: boolean;
        input: string;
    }[];
    wrappers: {
        program: string;
        args: string[];
        computed: number[];
        remote: boolean;
        input: string;
    }[];
    reads: string[];
    writes: string[];
    recursive: string[];
    removes: string[];
    unpacks: string[];
    unshown: string[];
    links: {
        path: string;
        target: string;
    }[];
    worktrees: string[];
    urls: {
        scheme: string;
        host: string;
        port: number;
        path: string;
    }[];
    unknown: string[];
    assumptions: {
        kind: string;
        path: string;
        unknown: string;
    }[];
};
export type Policy<Config> = {
    /**
     * The policy's own name. Decisions use its file's name.
     */
    name: string;
    /**
     * The default is "0.0.0".
     */
    version?: string;
    /**
     * The phases that it can judge. The operator may choose fewer.
     */
    phases: Phase[];
    /**
     * Named so that `callward test` can list those never reached.
     */
    rules?: string[];
    /**
     * Checks the `[config]` table. Without it, the policy takes no settings.
     */
    configure?: (table: Record<string, unknown>) => Config;
    /**
     *   Judges one event. Returning nothing abstains.
     */
    evaluate: (event: Event, config: Config) => Verdict | null | undefined;
};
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
export declare function definePolicy<Config = undefined>(policy: Policy<Config>): Policy<Config>;
/** A mistake in the configuration. Throwing one from `configure` stops the folder from loading. */
export declare class ConfigError extends Error {
    at: string;
    help: string | undefined;
    /**
     * @param {string} message
     * @param {{at?: string, help?: string}} [options] `at` is a JSON pointer into the `[config]`
     *   table, by which the host finds the line. `help` says how to put the mistake right.
     */
    constructor(message: string, { at, help }?: {
        at?: string;
        help?: string;
    });
    /**
     * Throws if any setting is left over, so that a misspelt one stops the folder from loading.
     * @param {Record<string, unknown>} others
     */
    static refuseUnknown(others: Record<string, unknown>): void;
}
/** The step that a policy judges. Only the parts that it reads are copied into its sandbox. */
export declare class Event {
    #private;
    phase: Phase;
    turn: Turn;
    tool: Tool | undefined;
    /**
     * @param {Phase} phase
     * @param {Turn} turn
     * @param {Tool | undefined} tool
     * @param {(pointer: string) => any} read
     */
    constructor(phase: Phase, turn: Turn, tool: Tool | undefined, read: (pointer: string) => any);
    /**
     * The value at a JSON pointer, such as `/context/actor/run_as`, or undefined if it is missing or
     * null. Each read makes a new copy.
     * @param {string} pointer
     * @returns {any}
     */
    get(pointer: string): any;
    /**
     * The payload: text, a call, a result or a model's message, by phase.
     * @returns {any}
     */
    get data(): any;
    /**
     * The tool call's arguments, in either tool phase.
     * @returns {Record<string, any>}
     */
    get arguments(): Record<string, any>;
    /**
     * All of the turn's context, such as `actor`, `workspace` and `model`.
     * @returns {Record<string, any>}
     */
    get context(): Record<string, any>;
    /**
     * This policy's own state. Change it through the verdict.
     * @returns {Record<string, any>}
     */
    get state(): Record<string, any>;
    /**
     * The session's labels, which all of its policies share.
     * @returns {Record<string, string>}
     */
    get labels(): Record<string, string>;
    /**
     * When the event is judged. In a unit test that gives no `time`, it is now.
     * @returns {Date}
     */
    get time(): Date;
    /**
     * What the host found in the tool call. A policy that reads these must check `unknown` too.
     * @returns {Facts}
     */
    get facts(): Facts;
    /**
     * An event for a unit test.
     * @param {Phase} phase
     * @param {unknown} data
     * @param {Record<string, any>} [fields] Other keys, such as `session_state` and `facts`.
     */
    static of(phase: Phase, data: unknown, fields?: Record<string, any>): Event;
    /**
     * A call for a unit test.
     * @param {string} name
     * @param {Record<string, unknown>} [args]
     * @param {Record<string, any>} [fields]
     */
    static toolCall(name: string, args?: Record<string, unknown>, fields?: Record<string, any>): Event;
    /**
     * A result for a unit test.
     * @param {string} name
     * @param {Record<string, unknown>} args
     * @param {unknown} result
     * @param {Record<string, any>} [fields]
     */
    static toolResult(name: string, args: Record<string, unknown>, result: unknown, fields?: Record<string, any>): Event;
}
/**
 * A policy's answer. Start from one of the four outcomes and chain the rest. Each method returns a
 * new verdict.
 * @example
 * Verdict.ask("That is a large refund.", { rule: "large" }).increment("refunded", 9000);
 */
export declare class Verdict {
    #private;
    outcome: Outcome;
    reason: string | undefined;
    rule: string | undefined;
    /** @type {unknown} */
    replacement: unknown;
    /** @type {readonly StateUpdate[]} */
    stateUpdates: readonly StateUpdate[];
    /** @type {readonly {name: string, value: string}[]} */
    labels: readonly {
        name: string;
        value: string;
    }[];
    /** @type {readonly {name: string, reason?: string}[]} */
    rules: readonly {
        name: string;
        reason?: string;
    }[];
    /**
     * @param {Outcome} outcome
     * @param {string} [reason]
     * @param {string} [rule] A remembered answer covers only this rule.
     */
    constructor(outcome: Outcome, reason?: string, rule?: string);
    /** No opinion. Updates and a replacement still count. */
    static abstain(): Verdict;
    /**
     * Lets the step go ahead, unless another policy is stricter.
     * @param {string | {reason?: string, rule?: string}} [options] A string is the reason.
     */
    static allow(options?: string | {
        reason?: string;
        rule?: string;
    }): Verdict;
    /**
     * Has a person approve the step first. A remembered answer covers only this `rule`.
     * @param {string} reason
     * @param {string | {rule?: string}} [options] A string is the rule.
     */
    static ask(reason: string, options?: string | {
        rule?: string;
    }): Verdict;
    /**
     * Stops the step, whatever other policies say.
     * @param {string} reason
     * @param {string | {rule?: string}} [options] A string is the rule.
     */
    static deny(reason: string, options?: string | {
        rule?: string;
    }): Verdict;
    /**
     * Replaces the event's `data`. The operator must have set `rewrite = true`.
     * @param {unknown} data
     */
    replace(data: unknown): Verdict;
    /**
     * Sets a key of the policy's state.
     * @param {string} key
     * @param {unknown} value
     */
    set(key: string, value: unknown): Verdict;
    /**
     * Adds to a number in the policy's state. A missing key counts as 0.
     * @param {string} key
     */
    increment(key: string, by?: number): Verdict;
    /**
     * Appends to a list in the policy's state. A missing key counts as an empty list.
     * @param {string} key
     * @param {unknown} item
     */
    append(key: string, item: unknown): Verdict;
    /**
     * Removes a key of the policy's state.
     * @param {string} key
     */
    delete(key: string): Verdict;
    /**
     * Sets one of the session's labels. The operator must have listed it in `labels`.
     * @param {string} name
     * @param {string} value
     */
    label(name: string, value: string): Verdict;
    /**
     * Names one of several rules behind the verdict. Each needs its own answer. Name them all.
     * @param {string} name
     * @param {string} [reason]
     */
    nameRule(name: string, reason?: string): Verdict;
}
