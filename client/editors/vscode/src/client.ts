// Asks the system service, and a private gpulibd where the service cannot or will not answer.
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as net from "node:net";
import * as path from "node:path";
import type { Duplex } from "node:stream";

import type { Context, Doctor, Explanation, Status, Why } from "./api";
import { shown, toWire } from "./text";
import { exchange, receive, type Reply, send } from "./varlink";

const SOCKET = "/run/gpulib/io.gpulib.Host";
const SERVICE_MILLISECONDS = 2000;
// A private instance reports its own deadline of 10 s; this one is for when it cannot.
const PRIVATE_MILLISECONDS = 12_000;
const FIRST_RETRY_MILLISECONDS = 250;
const LAST_RETRY_MILLISECONDS = 8000;
// Escapes can make six bytes of a character, and a request may have 1 MiB.
const TEXT_CHARACTERS_MAX = 160_000;
const GPU_NODES = ["/dev/nvidiactl", "/dev/nvidia0", "/dev/kfd", "/dev/dri/renderD128"];

export type Environment = Record<string, string | undefined>;

export interface Viewpoint {
    environment: Environment;
    directory: string | undefined;
    program: string | undefined;
}

export class NotInstalled extends Error {
    constructor() {
        super(
            "gpulib is not installed: gpulibd was not found. Install gpulib, " +
                "or put the path of gpulibd into the setting gpulib.daemon.",
        );
    }
}

function accessError(file: string, mode: number): string | undefined {
    try {
        fs.accessSync(file, mode);
        return undefined;
    } catch (error) {
        return (error as NodeJS.ErrnoException).code;
    }
}

/** A relative entry of PATH is passed over, since it would let the workspace choose the program. */
export function findProgram(name: string, environment: Environment): string | undefined {
    const directories = name.includes("/") ? [""] : (environment.PATH ?? "").split(":");
    return directories
        .map((directory) => path.join(directory, name))
        .find((file) => path.isAbsolute(file) && !accessError(file, fs.constants.X_OK));
}

/** The service can see a device's mode, but not our device cgroup. */
function isDeniedGpu(): boolean {
    return GPU_NODES.some((node) => accessError(node, fs.constants.R_OK | fs.constants.W_OK) === "EPERM");
}

function mountNamespace(): string | undefined {
    try {
        return fs.readlinkSync("/proc/self/ns/mnt");
    } catch {
        return undefined;
    }
}

function describeError({ error = "", parameters = {} }: Reply): string {
    const details = Object.values(parameters).map(String).join(", ");
    return shown(`gpulibd gave no answer: ${error.slice(error.lastIndexOf(".") + 1)} (${details})`);
}

export class Client {
    private readonly socket = process.env.GPULIB_SOCKET?.length ? process.env.GPULIB_SOCKET : SOCKET;
    private variables: string[] | undefined;
    private stream: net.Socket | undefined;
    private retry: NodeJS.Timeout | undefined;
    /** Whether the service tells of changes at present. */
    watching = false;

    constructor(private readonly daemon: () => string) {}

    async why(name: string, viewpoint: Viewpoint): Promise<Why> {
        return (await this.ask("Why", { name: toWire(name), context: await this.context(viewpoint) })) as Why;
    }

    async doctor(viewpoint: Viewpoint): Promise<Doctor> {
        return (await this.ask("Doctor", { context: await this.context(viewpoint) })) as Doctor;
    }

    async explain(log: string, viewpoint: Viewpoint): Promise<Explanation> {
        const text = toWire(log.slice(-TEXT_CHARACTERS_MAX));
        return (await this.ask("Explain", { text, context: await this.context(viewpoint) })) as Explanation;
    }

    /** Calls back when the host has changed, and when the service comes or goes. */
    watch(onChange: () => void, delay = FIRST_RETRY_MILLISECONDS): void {
        const stream = (this.stream = net.connect({ path: this.socket }));
        receive(stream, (reply) => {
            if (reply.error) {
                stream.destroy();
                return;
            }
            this.watching = true;
            delay = FIRST_RETRY_MILLISECONDS;
            onChange();
        });
        stream.on("close", () => {
            this.retry = setTimeout(() => {
                this.watch(onChange, Math.min(2 * delay, LAST_RETRY_MILLISECONDS));
            }, delay);
            if (!this.watching) return;
            this.watching = false;
            // The next one may be of another release.
            this.variables = undefined;
            onChange();
        });
        send(stream, "Watch", {}, true);
    }

    dispose(): void {
        clearTimeout(this.retry);
        this.stream?.removeAllListeners("close").destroy();
    }

    /** Only the variables that Status lists leave this process: the others may hold secrets. */
    private async context({ environment, directory, program }: Viewpoint): Promise<Context> {
        const names = (this.variables ??= ((await this.ask("Status", {})) as Status).variables);
        const context: Context = { environment: {}, mount_namespace: mountNamespace() };
        for (const name of names) {
            const value = environment[name];
            if (value !== undefined) context.environment[name] = toWire(value);
        }
        if (directory) context.directory = toWire(directory);
        if (program) context.program = toWire(program);
        return context;
    }

    private async ask(method: string, parameters: object): Promise<object> {
        let reply = isDeniedGpu()
            ? undefined
            : await exchange(net.connect({ path: this.socket }), method, parameters, SERVICE_MILLISECONDS);
        if (!reply?.parameters || reply.error) reply = await this.askPrivateInstance(method, parameters);
        if (!reply.parameters || reply.error) throw new Error(describeError(reply));
        return reply.parameters;
    }

    /** It gets an empty environment, since ours may be the very thing that is broken. */
    private async askPrivateInstance(method: string, parameters: object): Promise<Reply> {
        const daemon = findProgram(this.daemon(), process.env);
        if (!daemon) throw new NotInstalled();

        // What Node calls a pipe is a socket pair.
        const child = spawn(daemon, ["--private", `--socket=${this.socket}`], {
            env: {},
            stdio: ["ignore", "ignore", "ignore", "pipe"],
        });
        const stream = child.stdio[3] as Duplex;
        child.on("error", () => stream.destroy());
        const reply = await exchange(stream, method, parameters, PRIVATE_MILLISECONDS);
        if (reply) return reply;
        child.kill("SIGKILL");
        throw new Error(shown(`${toWire(daemon)} gave no answer`));
    }
}
