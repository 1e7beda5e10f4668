// An MCP server for the clients' tests. `show` returns a file, `fail` returns one as an error, and `make` makes one.

import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const text = (words) => ({ content: [{ type: "text", text: words }] });
const tools = {
  show: (file) => text(readFileSync(file, "utf8")),
  fail: (file) => ({ ...tools.show(file), isError: true }),
  make: (file) => {
    writeFileSync(file, "");
    return text("made");
  },
};
const inputSchema = { type: "object", properties: { file: { type: "string" } } };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "test", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, description: name, inputSchema })) }),
  "tools/call": (params) => tools[params.name](params.arguments.file),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    const reply = method in methods ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  }
}
