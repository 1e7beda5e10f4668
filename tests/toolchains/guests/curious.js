import { Verdict, definePolicy } from "./callward-policy/index.js";

export default definePolicy({
  name: "curious",
  phases: ["tool_call", "tool_result"],
  evaluate(event) {
    switch (event.tool.name) {
      case "clock":
        return Verdict.allow({ reason: `${Math.floor(Date.now() / 1000)} ${event.get("/time")}` });
      case "print":
        return console.log(Array.from({ length: 5000 }, (_, number) => `line ${number}`).join("\n"));
      case "spin":
        for (;;);
      case "fail":
        throw new Error("broken");
      case "rules":
        return Verdict.ask("Both.").nameRule("a + b").nameRule("c", "Why.");
      case "zone":
        return Verdict.allow(event.time.toLocaleString("en-US", { timeZone: "America/New_York" }));
      case "short":
        return Verdict.ask(event.time.toISOString(), "my-rule");
      case "true":
        return true;
    }
    const core = [event.turn.session, event.turn.agents[1], event.facts.commands[0].program];
    const reason = [...core, event.state.key ?? "-", event.labels.seen ?? "-"].join(" ");
    return Verdict.allow({ reason }).set("key", "kept").label("seen", "yes");
  },
});
