// Joins the default export of policy.js to the WIT world. Only jco imports this.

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
        throw new TypeError("a policy returns a Verdict or nothing, and cannot be async");
      }
      // The WIT's verdict cannot gain a field, so these go to the host by a call.
      for (const { name, reason } of verdict.rules) {
        nameRule(String(name), optionalText(reason));
      }
      return toWit(verdict);
    } catch (error) {
      throw String(error);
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
  return { message: String(error), pointer: "" };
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
