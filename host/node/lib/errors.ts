/** The package's errors. Evaluating throws none of these: any fault there is a DENY. */

import { inspect } from "node:util";

import type { Decision } from "./values.js";

const UNABRIDGED = { depth: null, maxStringLength: null, maxArrayLength: null };

/** The base class of callward's errors. */
export class CallwardError extends Error {
  override name = this.constructor.name;
}

/** The policies folder did not load. The message has each problem, with its file and line. */
export class LoadError extends CallwardError {}

/** The store could not be opened, read or written. */
export class StoreError extends CallwardError {}

/** An answer was refused. Nothing was changed. */
export class ApprovalError extends CallwardError {}

/** A guarded tool was called outside any turn. */
export class NoTurnError extends CallwardError {}

/** A guarded tool failed, and a policy changed its message, so its own error is left out. */
export class ToolError extends CallwardError {}

/** A step did not go ahead. If `decision` is an ASK, try it again once that is answered. */
export class Blocked extends CallwardError {
  constructor(readonly decision: Decision) {
    super(decision.reason);
  }
}

/** A guarded tool ran, and the agent must not see its result. */
export class Withheld extends CallwardError {
  constructor(readonly decision: Decision) {
    super(decision.reason);
  }
}

/** Returns the error for the native half's JSON of one. */
export function fromJson(json: string): Error {
  const { kind, message }: { kind: string; message: string } = JSON.parse(json);
  const classes: Record<string, new (message: string) => Error> = {
    load: LoadError,
    store: StoreError,
    approval: ApprovalError,
    request: TypeError,
  };
  return new (classes[kind] ?? CallwardError)(message);
}

/** Returns what a model would be told of something that was thrown. */
export function describe(error: unknown): string {
  if (!(error instanceof Error)) {
    return typeof error === "string" ? error : inspect(error, UNABRIDGED);
  }
  const described = `${error.name}: ${error.message}`;
  // A framework may show either, and a class may have its own `toString`.
  return described.startsWith(String(error)) ? described : `${described}\n${error}`;
}
