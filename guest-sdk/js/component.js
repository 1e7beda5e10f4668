// Joins the default export of policy.js to the WIT world. Only jco imports this.

// @ts-expect-error The host provides this module.
import { nameRule, read } from "callward:policy/host@1.1.0";

import exported from "../policy.js";
import { ConfigError, Event, Verdict } from "./index.js";

/** @type {import("./index.js").Policy<any>} */
const policy = exported;
/** @type {unknown} */
let config;

export const guard = {
  describe() {
    const phases = policy.phases.map((phase) => phase.replace("_", "-"));
    return { name: policy.name, version: policy.version ?? "0.0.0", phases };
  },

  /** @param {string} table */
  configure(table) {
    try {
      config = policy.configure ? policy.configure(JSON.parse(table)) : ConfigError.refuseUnknown(JSON.parse(table));
      if (config instanceof Promise) throw new TypeError("configure cannot be async");
    } catch (error) {
      const isOurs = error instanceof ConfigError;
      throw [isOurs ? { message: error.message, pointer: error.at, help: error.help } : { message: String(error), pointer: "" }];
    }
    return policy.rules ?? [];
  },

  /** @param {{phase: string, turn: import("./index.js").Turn, tool?: import("./index.js").Tool}} event */
  evaluate({ phase, turn, tool }) {
    const name = /** @type {import("./index.js").Phase} */ (phase.replace("-", "_"));
    try {
      const event = new Event(name, turn, tool, (pointer) => JSON.parse(read(pointer) ?? "null"));
      return lower(policy.evaluate(event, config) ?? Verdict.abstain());
    } catch (error) {
      // The bindings return a string that is thrown as the error, and trap on an Error.
      throw String(error);
    }
  },
};

/** @param {unknown} verdict */
function lower(verdict) {
  if (!(verdict instanceof Verdict)) throw new TypeError("a policy returns a Verdict or nothing, and cannot be async");
  /** @param {unknown} value */
  const text = (value) => (value === undefined || value === null ? undefined : String(value));
  for (const { name, reason } of verdict.rules) nameRule(String(name), text(reason));
  return {
    outcome: verdict.outcome,
    reason: text(verdict.reason),
    rule: text(verdict.rule),
    replacement: JSON.stringify(verdict.replacement),
    stateUpdates: verdict.stateUpdates.map(({ key, action, value }) => ({
      key: String(key),
      action,
      value: JSON.stringify(value ?? null),
    })),
    labels: verdict.labels.map(({ name, value }) => ({ name: String(name), value: String(value) })),
  };
}
