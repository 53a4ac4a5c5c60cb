/** A scripted stand-in for OpenAI, on loopback. */

import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { PATIENCE } from "./editor";

export interface Request {
  model: string;
  prompt: string;
  authorization: string | undefined;
  hungUp: boolean;
}

export function fenced(module: string): string {
  return `\`\`\`verilog\n${module}\n\`\`\`\n`;
}

export class Provider {
  readonly requests: Request[] = [];
  /** With no text, the request stays open until its sender hangs up. */
  script: (request: Request) => string | Error | undefined | Promise<string | undefined> = () => undefined;
  private readonly changes = new EventEmitter();
  private readonly server = createServer((request, response) => void this.answer(request, response));

  /** Returns the machine settings that lead here. The model counts as hosted, so that it needs a key and has a price. */
  async start(): Promise<object> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const { port } = this.server.address() as AddressInfo;
    return { "autochip.providers": { openai: { base_url: `http://127.0.0.1:${port}/v1`, local: false } } };
  }

  async until(condition: () => boolean): Promise<void> {
    const signal = AbortSignal.timeout(PATIENCE);
    while (!condition()) await once(this.changes, "change", { signal });
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = (await json(incoming)) as { model: string; stream?: boolean; messages: { content: string }[] };
    const prompt = body.messages.map(({ content }) => content).join("\n");
    const request = { model: body.model, prompt, authorization: incoming.headers.authorization, hungUp: false };
    response.on("close", () => {
      request.hungUp = !response.writableEnded;
      this.changes.emit("change");
    });
    this.requests.push(request);
    this.changes.emit("change");
    const content = await this.script(request);
    if (content === undefined) return;
    if (content instanceof Error) {
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: content.message, type: "invalid_request_error" } }));
      return;
    }
    const message = { role: "assistant", content };
    const reply = JSON.stringify({
      choices: [{ index: 0, [body.stream ? "delta" : "message"]: message, finish_reason: "stop" }],
      usage: { prompt_tokens: Math.ceil(prompt.length / 3), completion_tokens: Math.ceil(content.length / 3) },
    });
    response.setHeader("content-type", body.stream ? "text/event-stream" : "application/json");
    response.end(body.stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply);
  }
}
