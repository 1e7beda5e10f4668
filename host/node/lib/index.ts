/**
 * A policy host for AI agents: sandboxed WebAssembly and CEL policies answer ALLOW, ASK or DENY.
 *
 *     const host = await Host.load("policies");
 *     const turn = Turn.interactive("session-1");
 *     const decision = await host.evaluate(Event.toolCall(turn, "Bash", { command: "git push" }));
 */

export {
  ApprovalError,
  Blocked,
  CallwardError,
  LoadError,
  NoTurnError,
  StoreError,
  ToolError,
  Withheld,
} from "./errors.js";
export { Event, type EventFields, type Phase } from "./event.js";
export { Host, type HostOptions } from "./host.js";
export { Store, type RecordFilter } from "./store.js";
export { Turn, type TurnContext } from "./turn.js";
export type { Answer, Approval, Approver, Decision, DryRun, Pending, Status } from "./values.js";
