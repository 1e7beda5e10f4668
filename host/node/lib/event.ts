/** What a runtime asks about. */

import type { Turn, TurnContext } from "./turn.js";
import type { Decision, JsonObject } from "./values.js";

export type Phase = "request" | "llm_request" | "tool_call" | "tool_result" | "llm_response" | "response";

/** An event in its JSON form. One with no `context` is judged in the current turn, if there is one. */
export interface EventFields {
  type: Phase;
  data: unknown;
  context?: Turn | TurnContext;
  /** The runtime's id for a call. An approval then covers that call only. */
  call_id?: string;
  /** An id for the log alone, for a runtime whose retries change it. */
  record_id?: string;
  /** The tool's JSON Schema, by which a call's arguments are made canonical. */
  input_schema?: object;
  /** The call that a result is of. */
  request_data?: unknown;
  /** The name of a result's tool, if `request_data` is not given. */
  target?: string;
}

/** One step of an agent, in a turn. A host also takes a plain object with the same fields. */
export class Event implements EventFields {
  declare readonly type: Phase;
  declare readonly data: unknown;
  declare readonly context: Turn;
  declare readonly call_id?: string;
  declare readonly record_id?: string;

  /** An event of any phase. `data` is its payload, and `fields` are its other keys. */
  constructor(turn: Turn, phase: Phase, data: unknown, fields: Partial<EventFields> = {}) {
    if (typeof turn !== "object" || turn === null) {
      throw new TypeError("an event needs a turn, such as Turn.interactive(session)");
    }
    Object.assign(this, fields, { type: phase, data, context: turn });
  }

  /** What the user sends to the agent. */
  static request(turn: Turn, text: string): Event {
    return new Event(turn, "request", text);
  }

  /** What the agent sends back to the user. */
  static response(turn: Turn, text: string): Event {
    return new Event(turn, "response", text);
  }

  /** A call of a tool, before it runs. `server` is the MCP server that has the tool. */
  static toolCall(
    turn: Turn,
    name: string,
    args?: object,
    { server, callId, inputSchema }: { server?: string; callId?: string; inputSchema?: JsonObject } = {},
  ): Event {
    return new Event(
      turn,
      "tool_call",
      { name, arguments: args, server },
      { call_id: callId, input_schema: inputSchema },
    );
  }

  /** The result of this tool call. */
  result(result: unknown, { isError = false }: { isError?: boolean } = {}): Event {
    const fields = { call_id: this.call_id, record_id: this.record_id, request_data: this.data };
    return new Event(this.context, "tool_result", { result: result ?? null, is_error: isError }, fields);
  }

  /** This event, with the payload that a decision about it judged. */
  asJudged(decision: Decision): Event {
    return new Event(this.context, this.type, decision.data ?? this.data, this);
  }
}
