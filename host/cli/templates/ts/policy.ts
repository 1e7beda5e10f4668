import { ConfigError, Verdict, definePolicy } from "./callward-policy/index.js";

interface Config {
  askAbove: number;
}

export default definePolicy<Config>({
  name: "@NAME@",
  phases: ["tool_call"],
  rules: ["no-amount", "large", "small"],

  // Gets the [config] table of policies/@NAME@.toml.
  configure({ ask_above, ...others }): Config {
    ConfigError.refuseUnknown(others);
    if (typeof ask_above !== "number") {
      throw new ConfigError("`ask_above` must be a number", { at: "/ask_above" });
    }
    return { askAbove: ask_above };
  },

  evaluate(event, { askAbove }): Verdict {
    // The model chooses each argument's type, so check it.
    const amount: unknown = event.arguments.amount;
    if (typeof amount !== "number") {
      return Verdict.deny("A payment needs an amount.", { rule: "no-amount" });
    }
    if (amount > askAbove) {
      return Verdict.ask(`A payment of ${amount} needs approval.`, { rule: "large" });
    }
    return Verdict.allow({ rule: "small" });
  },
});
