/** What the host gives back, and a person's answer. Fields have the names that they have in JSON. */

export type JsonObject = Record<string, unknown>;

/** The approval that an ASK waits for. `Store.approval` has the rest of it. */
export interface Pending {
  id: string;
  expires_at: string;
  asks: string[];
}

/** The answer to an event. As any object it is truthy, so test `allowed`. */
export interface Decision {
  /** Whether the step may go ahead, with `data` if there is any. */
  allowed: boolean;
  result: "ALLOW" | "ASK" | "DENY";
  /** What the result rests on, such as `policy`, `approved` or `timeout`. */
  cause: string;
  /** The id of its record in the audit log. */
  id: string;
  /** The digest of the folder that decided. */
  revision: string;
  /** The first policy with the strictest verdict. */
  policy?: string;
  rule?: string;
  /** Why, with secrets masked. An ASK or a DENY always has a reason. */
  reason?: string;
  /** The payload that was judged, if it is not the event's own. Use it, or do not go ahead. */
  data?: unknown;
  /** The approval that an ASK waits for. There is none in a dry run, or with `runtimeAsks`. */
  approval?: Pending;
  /** Each policy's verdict, fuel and output, from `Host.explain` and from dry runs. */
  policies?: JsonObject[];
}

/** What a decision would be, and what it would change (for an ASK, if it were approved). */
export interface DryRun {
  decision: Decision;
  updates: JsonObject[];
  /** The state that was given, with the updates made. */
  state: JsonObject | null;
  /** The id of the approval that an earlier ASK about this very call left, if that still waits. */
  pending: string | null;
  /** If a rule asks, what the id of each approval of this very step starts with, as in the audit log. */
  approval_prefix: string | null;
}

/** Which revision is in force, and why it is not the one on disk. */
export interface Status {
  revision: string;
  /** Why the last attempt to load the folder failed. It is empty if that succeeded. */
  problems: string[];
  /** The likely mistakes in the revision in force. */
  warnings: string[];
}

/** A question about one call. Secrets are masked, and nothing is cut. */
export interface Approval {
  id: string;
  status: "pending" | "approved" | "rejected" | "expired";
  expires_at: string;
  /** Each rule that asked. */
  asks: { policy: string | null; rule: string | null; reason: string }[];
  type: string;
  tool: { name: string; server: string } | null;
  call_id: string | null;
  session: string;
  actor: string;
  agents: string[];
  cwd: string;
  data: unknown;
  request_data: unknown;
  facts: JsonObject;
  answered_by: string | null;
  message: string | null;
}

/** A yes or a no about one call, which can also be remembered for later ones. */
export interface Answer {
  approved: boolean;
  /** Who answered, for the audit log. */
  by?: string;
  /** The reason that the agent is given. */
  message?: string;
  /** Also answers later calls: those with the same `arguments`, or all calls of the `tool`. */
  remember?: "arguments" | "tool";
  /** How long it is remembered. The default is as long as the session. */
  seconds?: number;
  /** Whether it is remembered in all of the actor's sessions. */
  all_sessions?: boolean;
}

/** Puts a question to a person. `signal` is aborted once the answer is no longer wanted. */
export type Approver = (approval: Approval, options: { signal: AbortSignal }) => Answer | Promise<Answer>;

/** Completes the host's JSON of a decision. */
export function toDecision(fields: Omit<Decision, "allowed">): Decision {
  return { ...fields, allowed: fields.result === "ALLOW" };
}
