// Varlink's framing: JSON objects, each ended by a NUL byte.
import type { Duplex } from "node:stream";

const REPLY_CHARACTERS_MAX = 64 << 20;

export interface Reply {
    error?: string;
    parameters?: object;
}

export function send(stream: Duplex, method: string, parameters: object, more = false): void {
    stream.write(`${JSON.stringify({ method: `io.gpulib.Host.${method}`, parameters, more })}\0`);
}

function parse(message: string): Reply | undefined {
    try {
        const reply: unknown = JSON.parse(message);
        return typeof reply === "object" && reply !== null ? reply : undefined;
    } catch {
        return undefined;
    }
}

/** Whatever goes wrong, the stream ends with its "close" event. */
export function receive(stream: Duplex, onReply: (reply: Reply) => void): void {
    let pending = "";
    stream.setEncoding("utf8");
    stream.on("error", () => stream.destroy());
    stream.on("data", (chunk: string) => {
        const messages = chunk.split("\0");
        messages[0] = pending + (messages[0] ?? "");
        pending = messages.pop() ?? "";
        for (const reply of messages.map(parse)) {
            if (!reply) stream.destroy();
            else if (!stream.destroyed) onReply(reply);
        }
        if (pending.length > REPLY_CHARACTERS_MAX) stream.destroy();
    });
}

/** One call, after which the stream is closed. Undefined if no reply came in time. */
export function exchange(stream: Duplex, method: string, parameters: object, milliseconds: number) {
    return new Promise<Reply | undefined>((resolve) => {
        const timer = setTimeout(() => stream.destroy(), milliseconds);
        stream.on("close", () => {
            clearTimeout(timer);
            resolve(undefined);
        });
        receive(stream, (reply) => {
            resolve(reply);
            stream.destroy();
        });
        send(stream, method, parameters);
    });
}
