// The workspace's environment: what a program would start with, if it were run from here.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

import { type Environment, findProgram, type Viewpoint } from "./client";

const ENV_FILE_BYTES_MAX = 1 << 16;

/** What is used of the API of Microsoft's Python extension. */
interface PythonApi {
    environments?: {
        getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
        onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
    };
}

export function pythonEnvironments(): PythonApi["environments"] {
    const extension = vscode.extensions.getExtension<PythonApi | undefined>("ms-python.python");
    return extension?.isActive ? extension.exports?.environments : undefined;
}

function expand(value: string, directory: string, environment: Environment): string {
    return value.replace(/\$\{(?:env:)?(\w+)\}/g, (_, name: string) => {
        if (name === "workspaceFolder") return directory;
        return name === "userHome" ? os.homedir() : (environment[name] ?? "");
    });
}

function readSmallFile(file: string): string {
    try {
        const status = fs.statSync(file);
        return status.isFile() && status.size <= ENV_FILE_BYTES_MAX ? fs.readFileSync(file, "utf8") : "";
    } catch {
        return "";
    }
}

/** The NAME=VALUE lines of a file such as .env. */
function readVariables(file: string): [string, string][] {
    const assignments = readSmallFile(file).matchAll(/^[ \t]*(?:export +)?(\w+) *= *(.*)$/gm);
    return [...assignments].map(([, name = "", value = ""]) => [name, value.trim().replace(/^(["'])(.*)\1$/, "$2")]);
}

function* prefixes(start: string, environment: Environment): Generator<string | undefined> {
    for (let directory = start; directory !== path.dirname(directory); directory = path.dirname(directory))
        yield* [path.join(directory, ".venv"), path.join(directory, "venv")];
    yield* [environment.VIRTUAL_ENV, environment.CONDA_PREFIX];
}

function nearestPython(start: string, environment: Environment): string | undefined {
    const pythons = [...prefixes(start, environment)].map((prefix) => prefix && path.join(prefix, "bin/python"));
    return pythons.find((file) => file && fs.existsSync(file)) ?? findProgram("python3", environment);
}

/** Without a document it is the workspace as a whole, which includes its Python environment. */
export function viewpointOf(document?: vscode.TextDocument): Viewpoint {
    const uri = document?.uri.scheme === "file" ? document.uri : undefined;
    const folder = uri ? vscode.workspace.getWorkspaceFolder(uri) : vscode.workspace.workspaceFolders?.[0];
    const beside = uri && path.dirname(uri.fsPath);
    const directory = folder?.uri.fsPath ?? beside ?? os.homedir();
    const settings = vscode.workspace.getConfiguration(undefined, uri ?? folder);

    const environment: Environment = { ...process.env };
    const assign = ([name, value]: [string, unknown]) => {
        environment[name] = typeof value === "string" ? expand(value, directory, environment) : undefined;
    };
    const pathOf = (value: string | undefined) =>
        value ? path.resolve(directory, expand(value, directory, environment)) : undefined;

    Object.entries(settings.get<object>("terminal.integrated.env.linux") ?? {}).forEach(assign);
    if (document && document.languageId !== "python")
        return { environment, directory, program: pathOf(settings.get("gpulib.program")) };

    readVariables(pathOf(settings.get("python.envFile")) ?? path.join(directory, ".env")).forEach(assign);
    // Where nothing was chosen, both say "python".
    const chosen = [
        pythonEnvironments()?.getActiveEnvironmentPath(uri ?? folder?.uri).path,
        settings.get<string>("python.defaultInterpreterPath"),
    ].find((python) => python?.includes("/"));
    return { environment, directory, program: pathOf(chosen) ?? nearestPython(beside ?? directory, environment) };
}
