// Joins the default export of policy.js or policy.ts to the WIT world. Only jco imports this.

// @ts-expect-error The host provides this module.
import { nameRule, read } from "callward:policy/host@1.1.0";

import exported from "../policy.js";
import { ConfigError, Event, Verdict } from "./index.js";

/** @type {import("./index.js").Policy<any>} */
const policy = exported;
/**
 * What the policy's `configure` returned.
 * @type {unknown}
 */
let config;

// The engine has no locales or time zones. It would ignore them, and so give the wrong hour.
for (const name of /** @type {const} */ (["toLocaleString", "toLocaleDateString", "toLocaleTimeString"])) {
  const plain = Date.prototype[name];
  Date.prototype[name] = /** @this {Date} @param {unknown} [_locales] @param {{timeZone?: string}} [options] */ function (
    _locales,
    options,
  ) {
    if (options?.timeZone !== undefined) {
      throw new RangeError(`${name} knows no time zones here: use getUTCHours and the like, or CEL, Python or Go`);
    }
    return plain.call(this);
  };
}

// The component's exports. Where the WIT has a result, the bindings take a thrown value as its
// error. They trap on a thrown `Error`, so none is let through.
export const guard = {
  describe() {
    const phases = policy.phases.map((phase) => phase.replace("_", "-"));
    return { name: policy.name, version: policy.version ?? "0.0.0", phases };
  },

  /** @param {string} json */
  configure(json) {
    try {
      config = readConfig(JSON.parse(json));
    } catch (error) {
      throw [toProblem(error)];
    }
    return policy.rules ?? [];
  },

  /** @param {{phase: string, turn: import("./index.js").Turn, tool?: import("./index.js").Tool}} event */
  evaluate({ phase, turn, tool }) {
    const phaseName = /** @type {import("./index.js").Phase} */ (phase.replace("-", "_"));
    try {
      const event = new Event(phaseName, turn, tool, readValue);
      const verdict = policy.evaluate(event, config) ?? Verdict.abstain();
      if (!(verdict instanceof Verdict)) {
        throw new TypeError(whyNoVerdict(verdict));
      }
      // The WIT's verdict cannot gain a field, so these go to the host by a call.
      for (const { name, reason } of verdict.rules) {
        nameRule(String(name), optionalText(reason));
      }
      return toWit(verdict);
    } catch (error) {
      throw explain(error);
    }
  },
};

/** @param {Record<string, unknown>} table */
function readConfig(table) {
  if (!policy.configure) {
    ConfigError.refuseUnknown(table);
    return undefined;
  }
  const result = policy.configure(table);
  if (result instanceof Promise) {
    throw new TypeError("configure cannot be async");
  }
  return result;
}

/** @param {unknown} error */
function toProblem(error) {
  if (error instanceof ConfigError) {
    return { message: error.message, pointer: error.at, help: error.help };
  }
  return { message: explain(error), pointer: "" };
}

/** @param {unknown} returned */
function whyNoVerdict(returned) {
  if (returned instanceof Promise) {
    return "evaluate cannot be async";
  }
  const kind = typeof returned === "object" ? "a plain object" : `a ${typeof returned}`;
  return `evaluate returned ${kind}: return Verdict.allow(), Verdict.ask(…), Verdict.deny(…) or nothing`;
}

/**
 * The exception, and the line of the author's code that it came from.
 * @param {unknown} error
 */
function explain(error) {
  /** @type {Record<string, string>} bundle.js writes these. */
  const origins = Reflect.get(globalThis, "callwardOrigins") ?? {};
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  const lines = [...stack.matchAll(/component\.js:(\d+):\d+$/gm)].map((match) => match[1]);
  const place = lines.map((line) => origins[line]).find(Boolean);
  return place ? `${error} (${place})` : String(error);
}

/** @param {string} pointer */
function readValue(pointer) {
  return JSON.parse(read(pointer) ?? "null");
}

/** @param {unknown} value */
function optionalText(value) {
  return value === undefined || value === null ? undefined : String(value);
}

/** @param {Verdict} verdict */
function toWit(verdict) {
  return {
    outcome: verdict.outcome,
    reason: optionalText(verdict.reason),
    rule: optionalText(verdict.rule),
    replacement: JSON.stringify(verdict.replacement),
    stateUpdates: verdict.stateUpdates.map(({ key, action, value }) => ({
      key: String(key),
      action,
      value: JSON.stringify(value ?? null),
    })),
    labels: verdict.labels.map(({ name, value }) => ({ name: String(name), value: String(value) })),
  };
}
