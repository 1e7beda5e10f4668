// Drives a server with the official TypeScript client, and prints each call's result or error.
// The arguments are the folder of node_modules, the calls as JSON, and the server's command.

import { createRequire } from "node:module";

const [modules, calls, command, ...args] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = load("@modelcontextprotocol/sdk/types.js");

const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, ({ params }) =>
  params.message.includes("wanted") ? { action: "accept", content: { approve: true } } : { action: "decline" },
);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();
for (const [name, given] of JSON.parse(calls)) {
  const result = await client.callTool({ name, arguments: given }).catch((error) => ({ failed: error.message }));
  console.log(JSON.stringify(result));
}
await client.close();
