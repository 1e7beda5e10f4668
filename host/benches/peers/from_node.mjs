// Times the allowlist from Node. Takes the package's entry and a folder, reads events, and writes the nanoseconds.

import { readFileSync } from "node:fs";
import process from "node:process";

const ROUNDS = 20;
const NANOSECONDS_PER_ROUND = 100_000_000n;

const [entry, folder] = process.argv.slice(2);
const { Host } = await import(entry);
const host = await Host.load(folder);
const events = readFileSync(0, "utf8")
  .split("\n")
  .map((line) => JSON.parse(line));

const times = [];
const end = process.hrtime.bigint() + BigInt(ROUNDS) * NANOSECONDS_PER_ROUND;
while (process.hrtime.bigint() < end) {
  const start = process.hrtime.bigint();
  const { cause } = await host.evaluate(events[times.length % events.length]);
  times.push(Number(process.hrtime.bigint() - start));
  if (cause !== "policy" && cause !== "default") throw new Error(`callward faults: ${cause}`);
}
process.stdout.write(JSON.stringify([["callward", times]]));
