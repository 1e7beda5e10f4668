/** Where state, approvals and records are kept. */

import { fileURLToPath } from "node:url";

import { encode } from "./json.js";
import { executor, once, type NativeStore } from "./native.js";
import type { Answer, Approval, JsonObject } from "./values.js";

/** Picks records of the audit log. A record must match every field that is given. */
export interface RecordFilter {
  id?: string;
  session?: string;
  tool?: string;
  result?: string;
  cause?: string;
  since?: Date;
  until?: Date;
  /** A record's `sequence`. */
  after?: number;
  /** Keeps only this many of the oldest matches. */
  first?: number;
  /** Keeps only this many of the newest matches. */
  last?: number;
}

/** Keeps state, approvals and the audit log. Several hosts can share one. A failure is a `StoreError`. */
export class Store {
  /** @internal */
  readonly native: NativeStore;

  private constructor(native: NativeStore) {
    this.native = native;
  }

  /** Opens an SQLite file or a `postgres://` URL. The default is a new store in memory. */
  static async open(place?: string | URL): Promise<Store> {
    const location = place === undefined ? undefined : toLocation(place);
    const { object } = await once<NativeStore>((post) => executor().openStore(location, post));
    return new Store(object);
  }

  /** Returns the approvals that have not been used, oldest first. */
  approvals(): Promise<Approval[]> {
    return this.call("approvals");
  }

  /** Returns one approval, or null if it is unknown or has been used. */
  approval(id: string): Promise<Approval | null> {
    return this.call("approval", { id });
  }

  /** Answers an approval, or reverses an answer that has not been used. A refusal is an `ApprovalError`. */
  answer(id: string, answer: Answer): Promise<Approval> {
    return this.call("answer", { ...answer, id });
  }

  /** Returns the remembered answers that still hold. */
  remembered(): Promise<JsonObject[]> {
    return this.call("remembered");
  }

  /** Makes a remembered answer hold in all of its actor's sessions. */
  async widen(id: string, { by }: { by?: string } = {}): Promise<void> {
    await this.call("widen", { id, by });
  }

  /** Withdraws an approval, and all that was remembered from it. */
  async revoke(id: string, { by }: { by?: string } = {}): Promise<void> {
    await this.call("revoke", { id, by });
  }

  /** Returns the audit log's records that match the filter, oldest first. */
  async records(filter: RecordFilter = {}): Promise<JsonObject[]> {
    const { since, until } = filter;
    return this.call("records", { ...filter, since: since && toSeconds(since), until: until && toSeconds(until) });
  }

  /** Removes the records from before this time, and returns how many there were. */
  async pruneRecords(before: Date): Promise<number> {
    return this.call("prune_records", { before: toSeconds(before) });
  }

  /** Forgets a session's state, labels, approvals and remembered answers. Its records stay. */
  async endSession(session: string): Promise<void> {
    await this.call("end_session", { session });
  }

  /** Ends each session that has had no decision for this many seconds, and returns how many. */
  expireSessions(idleSeconds: number): Promise<number> {
    return this.call("expire_sessions", { idle: idleSeconds });
  }

  /** @internal */
  async call<T>(operation: string, request: JsonObject = {}): Promise<T> {
    const { json } = await once<null>((post) => executor().callStore(this.native, operation, encode(request), post));
    return JSON.parse(json);
  }
}

/** Returns a path, or a URL that is not a file's, as text. */
export function toLocation(place: string | URL): string {
  if (place instanceof URL) {
    return place.protocol === "file:" ? fileURLToPath(place) : place.href;
  }
  if (typeof place !== "string") {
    throw new TypeError(`a location is a string or a URL, not ${String(place)}`);
  }
  return place;
}

function toSeconds(time: Date): number {
  return time.getTime() / 1000;
}
