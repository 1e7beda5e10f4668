/** Judges the user's part of the conversation that a run starts with. */

import { Blocked } from "./errors.js";
import { Event } from "./event.js";
import { payloadText, type Gate, type Message } from "./gate.js";
import type { StepTurn } from "./step-turn.js";
import type { Turn } from "./turn.js";
import type { DryRun } from "./values.js";

/** What the model reads in place of an earlier request that is not allowed. */
const WITHHELD = "[withheld by callward]";
/** The causes of a decision that is about the request itself, and is not a fault. */
const VERDICTS = ["policy", "rejected", "no_approver", "approval_expired"];

/**
 * Judges a conversation's requests, and returns the texts to put in place of some.
 *
 * The latest message is the request, and `Blocked` is thrown unless it is allowed. Any other that is not allowed is
 * withheld, since the framework or the caller may have kept it from a run that it stopped.
 */
export async function checkRequests(
  gate: Gate,
  turn: StepTurn,
  messages: Message[],
  canReplace: boolean,
): Promise<Map<number, string>> {
  const users = turn.isNested ? [] : [...messages.entries()].filter(([, { role }]) => role === "user");
  const latest = users.at(-1)?.[0] ?? 0;
  const isResumed = messages.at(-1)?.role === "tool";
  const lastOld = isResumed ? latest : messages.slice(0, latest).findLastIndex(({ role }) => role === "assistant");

  const texts = new Map<number, string>();
  for (const [index, { text }] of users.filter(([index]) => index <= lastOld)) {
    texts.set(index, await recheck(gate, turn, text));
  }
  // A request that is sent again must be the one that uses its approval, and not its earlier copy.
  const judged = new Map<string, string>();
  for (const [index, { text }] of users.filter(([index]) => index > lastOld).reverse()) {
    const kept = judged.get(text) ?? (await checkNew(gate, turn, text, index === latest));
    judged.set(text, kept);
    texts.set(index, kept);
  }

  const changes = new Map([...texts].filter(([index, text]) => text !== messages[index]?.text));
  if (changes.size > 0 && !canReplace) {
    const reason = "A policy changed or denied a `request` in this input, and the framework cannot use the change.";
    throw new Blocked(await gate.refuse(Event.request(turn, ""), reason));
  }
  return changes;
}

async function checkNew(gate: Gate, turn: StepTurn, text: string, isLatest: boolean): Promise<string> {
  try {
    return await gate.checkText(turn, "request", text, true);
  } catch (error) {
    if (!isLatest && error instanceof Blocked && VERDICTS.includes(error.decision.cause)) {
      return WITHHELD;
    }
    throw error;
  }
}

/** Masks or withholds an earlier request again, and counts nothing. The caller's copy is the original. */
async function recheck(gate: Gate, turn: Turn, text: string): Promise<string> {
  const event = Event.request(turn, text);
  let run = await gate.host.dryRun(event);
  let hasPassed = await passes(gate, turn, run);
  if (!hasPassed) {
    // A denial that rests on the state, such as a limit's, is about new requests and not about this text.
    run = await gate.host.dryRun(event, {});
    hasPassed = await passes(gate, turn, run);
  }
  const { data, cause, reason } = run.decision;
  if (hasPassed) {
    return data === undefined ? text : payloadText(data);
  }
  if (!VERDICTS.includes(cause)) {
    throw new Blocked(await gate.refuse(event, String(reason)));
  }
  return WITHHELD;
}

/** Whether a request is allowed, or the log shows that this very request once went ahead on a person's yes. */
async function passes(gate: Gate, { session }: Turn, { decision, approval_prefix: prefix }: DryRun): Promise<boolean> {
  if (decision.result !== "ASK" || prefix === null) {
    return decision.allowed;
  }
  const records = await gate.host.store.records({ session, cause: "approved" });
  return records.some(({ approval }) => String(approval).startsWith(prefix));
}
