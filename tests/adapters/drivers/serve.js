// Reads an order from each line of its input, carries it out in a new process, and prints that one's status.

import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";

const TIMEOUT_MS = 120_000;
const driver = join(import.meta.dirname, process.argv[2]);

for await (const order of createInterface({ input: process.stdin })) {
  const { status } = spawnSync(process.execPath, [driver, order], { stdio: ["ignore", 2, 2], timeout: TIMEOUT_MS });
  console.log(status);
}
