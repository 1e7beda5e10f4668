/** A framework's tool calls as events, and the approvals that are about them. */

import { isDeepStrictEqual } from "node:util";

import { Event, type EventFields } from "./event.js";
import type { Host } from "./host.js";
import type { Approval, JsonObject } from "./values.js";

/** An event has no more levels than this, so a schema that refers to itself is followed no further. */
const MAX_DEPTH = 64;

interface Schema {
  $ref?: string;
  properties?: Record<string, Schema & { default?: unknown }>;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  type?: unknown;
}

export function argumentsOf(call: { data: unknown }): unknown {
  return (call.data as JsonObject).arguments;
}

/**
 * Returns the call without its id, for when it cannot pause under that id.
 *
 * Its approval then covers the same call if the model makes it again. And no yes that the framework holds for the id,
 * from an earlier question, can be taken for an answer to it.
 */
export function unbound(call: Event): Event {
  const { input_schema }: EventFields = call;
  return new Event(call.context, "tool_call", call.data, { record_id: call.call_id ?? call.record_id, input_schema });
}

/** Returns arguments with the defaults of their JSON Schema filled in. */
export function withDefaults(value: unknown, schema: Schema | undefined, root = schema, depth = 0): unknown {
  if (typeof value !== "object" || value === null || typeof schema !== "object" || depth > MAX_DEPTH) {
    return value;
  }
  const given = withDefaults(value, onlyChoice(schema, root), root, depth + 1) as object;
  if (Array.isArray(given)) {
    return given.map((item) => withDefaults(item, schema.items, root, depth + 1));
  }
  const properties = new Map(Object.entries(schema.properties ?? {}));
  const defaults = [...properties]
    .filter(([, part]) => part?.default !== undefined)
    .map(([key, part]) => [key, part.default]);
  const fields = Object.entries({ ...Object.fromEntries(defaults), ...given });
  return Object.fromEntries(
    fields.map(([key, field]) => [key, withDefaults(field, properties.get(key), root, depth + 1)]),
  );
}

/** Returns the schema that this one refers to, or the one choice that it has besides null. */
function onlyChoice(
  { $ref, allOf = [], anyOf = [], oneOf = [] }: Schema,
  root: Schema | undefined,
): Schema | undefined {
  if ($ref?.startsWith("#")) {
    const keys = $ref.split("/").slice(1);
    return keys.reduce((within, key) => (within as Record<string, Schema> | undefined)?.[key], root);
  }
  const choices = [...allOf, ...anyOf, ...oneOf].filter((choice) => choice?.type !== "null");
  return choices.length === 1 ? choices[0] : undefined;
}

/** Returns the newest approval about this call. If its id has been used for several, its arguments must tell which. */
export async function approvalOf(
  host: Host,
  session: string,
  callId: string | undefined,
  args: unknown,
): Promise<Approval | undefined> {
  const ofOneCall = (approvals: Approval[]): boolean =>
    approvals.every(({ data }) => isDeepStrictEqual(data, approvals[0]?.data));
  const isAlike = (approval: Approval): boolean =>
    Object.entries(args ?? {}).every(([key, value]) =>
      isDeepStrictEqual((argumentsOf(approval) as JsonObject)[key], value),
    );
  const aboutTheId = (await host.store.approvals()).filter(
    (each) => each.type === "tool_call" && each.session === session && each.call_id === callId,
  );
  return [aboutTheId, aboutTheId.filter(isAlike)].find(ofOneCall)?.at(-1);
}
