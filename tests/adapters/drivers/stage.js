// What the Node drivers share. stage.py describes it.

import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Host, Turn } from "callward";

export const MODEL = "scripted";
export const INPUT_TOKENS = 10;
export const OUTPUT_TOKENS = 5;
const TOOLS = ["pay", "erase", "push", "send", "read", "peek", "fail", "whoami", "later"];

export const order = JSON.parse(process.argv[2]);
export const host = await Host.load(order.policies, { store: join(order.folder, "store.db") });
export const turn = new Turn({ session: "s1", interactive: !order.unattended, agents: ["lead"] });
export const toolNames = TOOLS.filter((name) => name !== "erase" || !order.adds_erase_later);

const runHasEnded = Promise.withResolvers();
const background = [];

if (order.fault === "raises") {
  for (const name of ["evaluate", "settle", "dryRun"]) {
    const method = host[name].bind(host);
    host[name] = (event, ...rest) =>
      event.type === "tool_call" ? Promise.reject(new Error("callward is broken")) : method(event, ...rest);
  }
}

export function reply(agent, sent) {
  note("read", JSON.stringify(sent));
  const number = load(`${agent}-step`) ?? 0;
  save(`${agent}-step`, number + 1);
  const step = order.script[agent][number];
  if (typeof step === "string") {
    return step;
  }
  return step.map((call, index) => {
    const [tool, text] = call.split(" ");
    return { id: `${agent}_${number}_${index}`, tool, text };
  });
}

export function runTool(name, text) {
  note("ran", `${name} ${text}`);
  if (name === "fail") {
    throw new Error(`it failed on ${order.token}`);
  }
  if (name === "later") {
    const guarded = host.guarded(text, (args) => runTool(text, args.text));
    const later = runHasEnded.promise.then(() => guarded({ text: "in the background" }));
    background.push(later.catch((error) => note("background", error.message)));
  }
  return name === "read" || name === "peek" ? `the key of ${name} is ${order.token}` : `did ${name} ${text}`;
}

export function save(name, value) {
  writeFileSync(join(order.folder, `${name}.json`), JSON.stringify(value));
}

export function load(name) {
  const path = join(order.folder, `${name}.json`);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

function note(log, text) {
  appendFileSync(join(order.folder, `${log}.jsonl`), `${JSON.stringify(text)}\n`);
}

export async function carryOut(run) {
  const report = await run().catch((error) => {
    console.error(error);
    return { error: `${error.name}: ${error.message}` };
  });
  runHasEnded.resolve();
  await Promise.all(background);
  save("report", report);
}
