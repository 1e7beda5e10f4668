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
    }[];
    reads: string[];
    writes: string[];
    recursive: string[];
    links: {
        path: string;
        target: string;
    }[];
    urls: {
        scheme: string;
        host: string;
        port: number;
        path: string;
    }[];
    unknown: string[];
};
export type Policy<Config> = {
    name: string;
    version?: string;
    phases: Phase[];
    /**
     * Named so that `callward test` can list those never reached.
     */
    rules?: string[];
    /**
     * Checks the `[config]` table, once.
     */
    configure?: (table: Record<string, unknown>) => Config;
    /**
     * Returning nothing abstains.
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
export declare function definePolicy<Config = undefined>(policy: Policy<Config>): Policy<Config>;
/** A mistake in the configuration. */
export declare class ConfigError extends Error {
    at: string;
    help: string | undefined;
    /**
     * @param {string} message
     * @param {{at?: string, help?: string}} [options] `at` is a JSON pointer, by which the host shows the place.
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
/** An event. Only the parts that a policy reads are copied into its sandbox. */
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
     * The value at a JSON pointer, such as `/context/actor/run_as`. Null is undefined. Each read makes a new copy.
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
    /** @returns {Record<string, any>} */
    get context(): Record<string, any>;
    /**
     * This policy's own state. Change it through the verdict.
     * @returns {Record<string, any>}
     */
    get state(): Record<string, any>;
    /** @returns {Record<string, string>} */
    get labels(): Record<string, string>;
    /** @returns {Facts} */
    get facts(): Facts;
    /**
     * An event for a unit test.
     * @param {Phase} phase
     * @param {unknown} data
     * @param {Record<string, any>} [fields] Its others, such as `session_state`, `context` and `facts`.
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
/** A policy's answer. Start from one of the four outcomes and chain the rest. Each method returns a new verdict. */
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
    /** @param {{reason?: string, rule?: string}} [options] */
    static allow({ reason, rule }?: {
        reason?: string;
        rule?: string;
    }): Verdict;
    /**
     * @param {string} reason
     * @param {{rule?: string}} [options]
     */
    static ask(reason: string, { rule }?: {
        rule?: string;
    }): Verdict;
    /**
     * @param {string} reason
     * @param {{rule?: string}} [options]
     */
    static deny(reason: string, { rule }?: {
        rule?: string;
    }): Verdict;
    /**
     * Replaces the event's `data`. The operator must have set `rewrite = true`.
     * @param {unknown} data
     */
    replace(data: unknown): Verdict;
    /**
     * @param {string} key
     * @param {unknown} value
     */
    set(key: string, value: unknown): Verdict;
    /** @param {string} key */
    increment(key: string, by?: number): Verdict;
    /**
     * @param {string} key
     * @param {unknown} item
     */
    append(key: string, item: unknown): Verdict;
    /** @param {string} key */
    delete(key: string): Verdict;
    /**
     * Sets one of the session's labels. The operator must have listed it in `labels`.
     * @param {string} name
     * @param {string} value
     */
    label(name: string, value: string): Verdict;
    /**
     * Names one of several rules that it rests on, each of which needs its own answer. Name them all.
     * @param {string} name
     * @param {string} [reason]
     */
    nameRule(name: string, reason?: string): Verdict;
}
