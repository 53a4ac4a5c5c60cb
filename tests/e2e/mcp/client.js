/**
 * npm's MCP client, driven through standard input: `node client.js SERVER ARGUMENT...`.
 * A line in is {id, tool, arguments} or {cancel: id}. A line out is {tools}, {id, progress}, {id, result} or {id, error}.
 */

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const say = (message) => console.log(JSON.stringify(message));
const client = new Client({ name: "autochip-tests", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
// From here on, the client checks each structured result against its tool's output schema.
say({ ...(await client.listTools()), instructions: client.getInstructions() });

const calls = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, tool, cancel, arguments: given } = JSON.parse(line);
  if (cancel) {
    calls.get(cancel).abort();
    continue;
  }
  calls.set(id, new AbortController());
  const options = { signal: calls.get(id).signal, timeout: 230_000, onprogress: (progress) => say({ id, progress }) };
  client.callTool({ name: tool, arguments: given }, undefined, options).then(
    (result) => say({ id, result }),
    (error) => say({ id, error: String(error) }),
  );
}
await client.close();
