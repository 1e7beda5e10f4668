/**
 * Turns JavaScript's values into the JSON that policies see, and what they judged back into values.
 *
 * `JSON.stringify` would show a policy `{}` for a Map and `null` for NaN, and so hide what the tool gets.
 */

import { isUtf8 } from "node:buffer";
import { isDeepStrictEqual } from "node:util";

import { describe } from "./errors.js";

/** The host takes 64 levels. A value that is deeper than this, or holds itself, is not written out. */
const MAX_DEPTH = 100;
/** What is written in its place, which the host denies as too deep. */
const TOO_DEEP = "[".repeat(MAX_DEPTH);

class TooDeep extends Error {}

/**
 * Writes a value as JSON, and throws a `TypeError` if a part of it has no exact JSON form.
 *
 * What JSON cannot hold, such as NaN, is written all the same, so that the host denies it and records that.
 */
export function encode(value: unknown): string {
  return writeWhole(value, true);
}

/** Writes a tool's result as JSON. What has no JSON form is written as text. */
export function encodeResult(value: unknown): string {
  return writeWhole(value, false);
}

function writeWhole(value: unknown, isExact: boolean): string {
  try {
    return write(value, isExact, 0);
  } catch (error) {
    if (error instanceof TooDeep) {
      return TOO_DEEP;
    }
    throw error;
  }
}

function write(given: unknown, isExact: boolean, depth: number): string {
  if (depth > MAX_DEPTH) {
    throw new TooDeep();
  }
  const value = jsonForm(given, isExact);
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) {
    return isExact || typeof value === "bigint" ? String(value) : `"${value}"`;
  }
  if (typeof value === "string") {
    return JSON.stringify(isExact ? value : value.toWellFormed());
  }
  if (typeof value !== "object" || value === null) {
    return JSON.stringify(value ?? null);
  }
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item) => write(item, isExact, depth + 1)).join(",")}]`;
  }
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  const written = fields.map(([key, field]) => `${write(key, isExact, depth)}:${write(field, isExact, depth + 1)}`);
  return `{${written.join(",")}}`;
}

/** Converts a value that JSON does not know into one that it does. */
function jsonForm(value: unknown, isExact: boolean): unknown {
  if (typeof value === "function" || typeof value === "symbol") {
    return withoutJsonForm(value, typeof value, isExact);
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return value;
  }
  if (value instanceof Uint8Array || value instanceof ArrayBuffer) {
    const bytes = Buffer.from(value instanceof ArrayBuffer ? new Uint8Array(value) : value);
    if (isExact && !isUtf8(bytes)) {
      throw new TypeError(
        "bytes that are not UTF-8 have no exact JSON form to show a policy: pass them as base64 text",
      );
    }
    return bytes.toString();
  }
  if (value instanceof Set) {
    return [...value];
  }
  if (value instanceof Map) {
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  }
  if ("toJSON" in value && typeof value.toJSON === "function") {
    return value.toJSON();
  }
  if (value instanceof Error && !isExact) {
    return { ...value, name: value.name, message: value.message, cause: value.cause };
  }
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return kind === "Object" ? value : withoutJsonForm(value, kind, isExact);
}

function withoutJsonForm(value: unknown, kind: string, isExact: boolean): string {
  if (isExact) {
    throw new TypeError(`a ${kind} cannot be shown to a policy, since it has no JSON form`);
  }
  return describe(value);
}

/** Returns JSON text as the addon can take it, which is with each half of a surrogate pair escaped. */
export function wellFormed(json: string): string {
  return json.replace(/\p{Surrogate}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
}

/** Whether JSON text holds this value. */
function holds(json: string, value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(json), value);
  } catch {
    return false;
  }
}

/**
 * Returns a value that the host gave back, with the caller's own parts wherever they are what was judged.
 *
 * So a Date stays a Date, and a BigInt keeps its digits. It throws a `RangeError` if a policy moved a long integer.
 */
export function restore(original: unknown, judged: unknown, encoder = encode): unknown {
  // It is encoded again, since the caller may have changed it while a person was asked.
  if (original !== undefined && holds(encoder(original), judged)) {
    return original;
  }
  if (typeof judged === "number" && Number.isInteger(judged) && !Number.isSafeInteger(judged)) {
    throw new RangeError("a policy moved an integer of more than 53 bits, so it cannot be handed over exactly");
  }
  if (typeof judged !== "object" || judged === null) {
    return original instanceof Uint8Array && typeof judged === "string" ? Buffer.from(judged) : judged;
  }
  const form = jsonForm(original, false);
  const parts = new Map(typeof form === "object" && form !== null ? Object.entries(form) : []);
  if (Array.isArray(judged)) {
    const isAligned = Array.isArray(form) && form.length === judged.length;
    return judged.map((item, index) => restore(isAligned ? form[index] : undefined, item, encoder));
  }
  return Object.fromEntries(Object.entries(judged).map(([key, item]) => [key, restore(parts.get(key), item, encoder)]));
}
