/// <reference types="node" />
import assert from "node:assert/strict";
import { test } from "node:test";

import { Event } from "./callward-policy/index.js";
import policy from "./policy.ts";

test("a large payment asks", () => {
  const verdict = policy.evaluate(Event.toolCall("pay", { amount: 250 }), { askAbove: 100 });
  assert.equal(verdict?.outcome, "ask");
});
