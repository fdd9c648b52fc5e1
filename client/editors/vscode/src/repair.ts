// Types a repair into a terminal. Only the user's own Enter may run it.
import * as path from "node:path";
import * as vscode from "vscode";

import type { Hint } from "./api";
import { findProgram } from "./client";
import { commandsOf } from "./report";
import { hasControls, shown } from "./text";

export const TYPE_REPAIR = "gpulib.typeRepair";

// A terminal drops what is typed past 4,095 bytes before the shell reads, and half a command is another command.
const LINE_BYTES_MAX = 4000;
const POSIX_SHELLS = ["bash", "zsh", "ksh", "dash", "sh"];

/** To a terminal, a control character is a key, and several keys run the line. */
function canType(line: unknown): line is string {
    return typeof line === "string" && line !== "" && !hasControls(line) && Buffer.byteLength(line) <= LINE_BYTES_MAX;
}

export function repairAction(hint: Hint, diagnostic: vscode.Diagnostic, directory?: string): vscode.CodeAction[] {
    const line = commandsOf(hint).join(" && ");
    if (hint.run_in !== "host" || !canType(line)) return [];
    const action = new vscode.CodeAction(`Type in a terminal: ${shown(hint.summary)}`, vscode.CodeActionKind.QuickFix);
    action.diagnostics = [diagnostic];
    action.command = { title: action.title, command: TYPE_REPAIR, arguments: [line, directory] };
    return [action];
}

export function typeRepair(line: unknown, directory?: string): void {
    if (!canType(line)) return;
    const isPosix = POSIX_SHELLS.includes(path.basename(vscode.env.shell));
    // Always a new one: in an old one, any program may be reading the keys.
    const terminal = vscode.window.createTerminal({
        name: "gpulib repair",
        cwd: directory,
        shellPath: isPosix ? vscode.env.shell : (findProgram("bash", process.env) ?? "/bin/sh"),
        // The Python extension types its activation and an Enter into every new terminal that is not hidden.
        hideFromUser: true,
        isTransient: true,
    });
    terminal.show();
    terminal.sendText(line, false);
}
