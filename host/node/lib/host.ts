/** The host. */

import { NoTurnError } from "./errors.js";
import { Event, type EventFields } from "./event.js";
import { encode, restore, wellFormed } from "./json.js";
import { executor, once, type NativeHost } from "./native.js";
import { Store, toLocation } from "./store.js";
import { ToolRun } from "./tool.js";
import { Turn } from "./turn.js";
import { toDecision, type Approver, type Decision, type DryRun, type JsonObject, type Status } from "./values.js";
import { wait } from "./waiting.js";

export interface HostOptions {
  /** A `Store`, an SQLite file or a `postgres://` URL. The default is in memory. */
  store?: Store | string | URL;
  /** What `settle` and `guard` wait for on an ASK. */
  approver?: Approver;
  /** Your runtime asks people by itself, so an ASK leaves no approval pending. See `confirm`. */
  runtimeAsks?: boolean;
  /** Reload the folder when it changes. */
  watch?: boolean;
  /** A folder for compiled policies, true (the default) for the command line's, or false for none. */
  cache?: boolean | string | URL;
}

/** An `Event`, a plain object with its fields, or its JSON text. */
type AnyEvent = EventFields | string;

interface Cancellable {
  /** Stops the policies or the wait. The promise then rejects with its reason, and the step is recorded. */
  signal?: AbortSignal;
}

/** Judges events with one folder's policies, on threads of its own. */
export class Host {
  /** Lists and answers approvals, and reads the audit log. */
  readonly store: Store;
  /** @internal */
  readonly options: HostOptions;
  readonly #native: NativeHost;

  private constructor(native: NativeHost, store: Store, options: HostOptions) {
    this.#native = native;
    this.store = store;
    this.options = options;
  }

  /**
   * Loads a folder, whole or not at all. The first load compiles for some seconds.
   *
   * It rejects with a `LoadError` or a `StoreError`.
   */
  static async load(policies: string | URL, options: HostOptions = {}): Promise<Host> {
    const { store: place, approver, runtimeAsks = false, watch = false, cache = true, ...others } = options;
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) {
      throw new TypeError(`there is no option \`${unknown}\`: only store, approver, runtimeAsks, watch and cache`);
    }
    if (approver !== undefined && (runtimeAsks || typeof approver !== "function")) {
      throw new TypeError("`approver` is a function, and cannot go with `runtimeAsks`");
    }
    const settings = encode({
      policies: toLocation(policies),
      cache: typeof cache === "boolean" ? cache : toLocation(cache),
      watch,
      runtime_asks: runtimeAsks,
    });
    const store = place instanceof Store ? place : await Store.open(place);
    const { object } = await once<NativeHost>((post) => executor().load(settings, store.native, post));
    return new Host(object, store, { approver, runtimeAsks });
  }

  /** Judges an event, commits its updates and records the decision. It never waits for a person. Any fault is a DENY. */
  async evaluate(event: AnyEvent, { signal }: Cancellable = {}): Promise<Decision> {
    return decisionOn(event, JSON.parse(await wait(this.#native, encodeEvent(event), { signal })));
  }

  /** Judges an event and, on an ASK, waits for the approver and judges it again. The wait ends at `ask_timeout`. */
  async settle(event: AnyEvent, { signal }: Cancellable = {}): Promise<Decision> {
    const { approver } = this.options;
    return decisionOn(event, JSON.parse(await wait(this.#native, encodeEvent(event), { approver, signal })));
  }

  /**
   * Settles a call, runs the tool with the final arguments, settles its result, and records the outcome.
   *
   * It gives the tool's own result or error, or what a policy put in its place. It rejects with `Blocked` if the tool did
   * not run, with `Withheld` if its result was not allowed, and with `ToolError` if a policy changed its error.
   */
  async guard<A = JsonObject, R = unknown>(
    call: EventFields,
    tool: (args: A) => R | Promise<R>,
    { signal }: Cancellable = {},
  ): Promise<R> {
    if (typeof call !== "object" || typeof tool !== "function") {
      throw new TypeError("`guard` takes a call as an object, and a function");
    }
    const given = (call?.data as { arguments?: unknown } | undefined)?.arguments;
    const run = new ToolRun((args) => tool(args as A), given);
    const waiting = { approver: this.options.approver, runTool: run.run.bind(run), signal };
    return run.finish(await wait(this.#native, encodeEvent(call), waiting)) as R;
  }

  /**
   * Returns a function like this tool, whose calls go through `guard`.
   *
   * A call is judged in its `turn`, or else in that of `Turn.run`. With neither, it rejects with a `NoTurnError`.
   */
  guarded<A extends object, R>(
    name: string,
    tool: (args: A, options: Cancellable) => R | Promise<R>,
  ): (args: A, options?: Cancellable & { turn?: Turn; callId?: string }) => Promise<R> {
    return async (args, { turn = Turn.current(), callId, signal } = {}) => {
      if (turn === undefined) {
        throw new NoTurnError(
          `The guarded tool \`${name}\` was called outside any turn. Pass { turn }, or use turn.run().`,
        );
      }
      const call = Event.toolCall(turn, name, args, { callId });
      return turn.run(() => this.guard<A, R>(call, (judged) => tool(judged, { signal }), { signal }));
    };
  }

  /** `evaluate`, with what each policy said in the decision's `policies`. */
  async explain(event: AnyEvent): Promise<Decision> {
    return decisionOn(event, await this.#call("explain", { event: encodeEvent(event) }));
  }

  /** Says that a call which the runtime asked about went ahead. Returns whether it had held updates to commit. */
  async confirm(event: AnyEvent): Promise<boolean> {
    return this.#call("confirm", { event: encodeEvent(event) });
  }

  /** Judges an event, and commits and records nothing. `state`, as `{ policies, labels }`, stands in for the store's. */
  async dryRun(event: AnyEvent, state?: JsonObject): Promise<DryRun> {
    const run = await this.#call<DryRun>("dry_run", { event: encodeEvent(event), state });
    return { ...run, decision: decisionOn(event, run.decision) };
  }

  /** Returns the loaded policies, in the order that they run. */
  policies(): Promise<JsonObject[]> {
    return this.#call("policies");
  }

  /** Returns which revision is in force, and whether the last reload failed. */
  async status(): Promise<Status> {
    return { warnings: [], ...(await this.#call<Omit<Status, "warnings">>("status")) };
  }

  /** Loads the folder again. If it does not load, the last good revision stays in force. */
  async reload(): Promise<Status> {
    return { warnings: [], ...(await this.#call<Omit<Status, "warnings">>("reload")) };
  }

  async #call<T>(operation: string, request: JsonObject = {}): Promise<T> {
    const { json } = await once<null>((post) => executor().call(this.#native, operation, encode(request), post));
    return JSON.parse(json);
  }
}

function encodeEvent(event: AnyEvent): string {
  if (typeof event === "string") {
    return wellFormed(event);
  }
  const turn = Turn.current();
  const lacksTurn = turn !== undefined && typeof event === "object" && event !== null && !event.context;
  return encode(lacksTurn ? { ...event, context: turn } : event);
}

function decisionOn(event: AnyEvent, fields: Omit<Decision, "allowed">): Decision {
  const decision = toDecision(fields);
  if (decision.data !== undefined) {
    decision.data = restore(typeof event === "string" ? undefined : event.data, decision.data);
  }
  return decision;
}
