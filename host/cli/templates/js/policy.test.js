import assert from "node:assert/strict";
import { test } from "node:test";

import { Event } from "./callward-policy/index.js";
import policy from "./policy.js";

test("a large payment asks", () => {
  const config = policy.configure({ ask_above: 100 });
  const verdict = policy.evaluate(Event.toolCall("pay", { amount: 250 }), config);
  assert.equal(verdict.outcome, "ask");
});
