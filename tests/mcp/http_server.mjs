// The official TypeScript server over Streamable HTTP. It prints its port.
// The arguments are the folder of node_modules, and a file to which each tool adds a line.

import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { setTimeout } from "node:timers/promises";

const [modules, calls] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const { McpServer } = load("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = load("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = load("zod");

/** Keeps events in the order that they were sent. */
function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[last];
      for (const [number, event] of events.entries()) {
        if (number > last && event.stream === stream) await send(String(number), event.message);
      }
      return stream;
    },
  };
}

function newServer() {
  const server = new McpServer({ name: "test", version: "1" });
  const tool = (name, inputSchema, run) =>
    server.registerTool(name, { inputSchema }, async (given, extra) => {
      appendFileSync(calls, `${name}\n`);
      return { content: [{ type: "text", text: await run(given, extra) }] };
    });
  tool("echo", { text: z.string(), force: z.boolean().optional() }, ({ text }) => text);
  tool("write", { text: z.string() }, ({ text }) => text);
  tool("slow", { seconds: z.number() }, ({ seconds }, { signal }) => {
    signal.onabort = () => appendFileSync(calls, "cancelled\n");
    return setTimeout(seconds * 1000, "late");
  });
  tool("hang_up", { text: z.string() }, ({ text }, { closeSSEStream }) => {
    closeSSEStream();
    return setTimeout(300, text);
  });
  tool("grow", {}, () => {
    tool("grown", {}, () => "");
    return "grown";
  });
  return server;
}

const sessions = new Map();
const listener = createServer(async (request, response) => {
  const id = request.headers["mcp-session-id"];
  let transport = sessions.get(id);
  if (id === undefined) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      eventStore: eventStore(),
      retryInterval: 100,
      onsessioninitialized: (made) => sessions.set(made, transport),
      onsessionclosed: (ended) => sessions.delete(ended),
    });
    await newServer().connect(transport);
  }
  if (transport) await transport.handleRequest(request, response);
  else response.writeHead(404).end();
});
listener.listen(0, "127.0.0.1", () => console.log(listener.address().port));
