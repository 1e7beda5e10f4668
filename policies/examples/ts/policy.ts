// Keeps an agent's refunds within a budget, as the example in ../rust does.

import { ConfigError, Verdict, definePolicy } from "./callward-policy/index.js";

// A word of 13 or more digits.
const CARD = /(?<![^ ])[0-9]{13,}(?![^ ])/g;

interface Config {
  askAbove: number;
  budget: number;
}

function isCents(value: unknown): value is number {
  return Number.isSafeInteger(value) && Number(value) >= 0;
}

export default definePolicy<Config>({
  name: "refund-guard",
  version: "1.0.0",
  phases: ["tool_call"],
  rules: ["budget", "large", "small"],

  configure({ ask_above: askAbove, budget, ...others }): Config {
    ConfigError.refuseUnknown(others);
    if (!isCents(askAbove) || !isCents(budget)) {
      throw new ConfigError("`ask_above` and `budget` must be whole numbers");
    }
    if (askAbove > budget) {
      throw new ConfigError("`ask_above` is more than `budget`", { at: "/ask_above" });
    }
    return { askAbove, budget };
  },

  evaluate(event, { askAbove, budget }): Verdict | undefined {
    if (event.tool?.name !== "refund") {
      return undefined;
    }
    const { cents, note } = event.arguments;
    if (!isCents(cents)) {
      throw new Error("`cents` must be a whole number, 0 or more");
    }
    const left = Math.max(0, budget - (event.state.refunded ?? 0));
    if (cents > left) {
      return Verdict.deny(`Only ${left} cents are left to refund.`, { rule: "budget" });
    }

    let verdict =
      cents > askAbove
        ? Verdict.ask(`A refund of ${cents} cents needs approval.`, { rule: "large" })
        : Verdict.allow({ rule: "small" });
    if (typeof note === "string") {
      const hidden = note.replace(CARD, "[card]");
      verdict = verdict.replace({ ...event.data, arguments: { ...event.arguments, note: hidden } });
    }
    return verdict.increment("refunded", cents);
  },
});
