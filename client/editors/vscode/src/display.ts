// The ways to show lines of a report. A notification turns [a](command:b) into a link, so none gets foreign text.
import * as vscode from "vscode";

import { NotInstalled } from "./client";
import { COMMAND_INDENT } from "./report";
import { escapeMarkdown } from "./text";

export function failureLines(error: unknown): string[] {
    return [error instanceof Error ? error.message : String(error)];
}

export function markdownOf(lines: string[]): vscode.MarkdownString {
    const isCommand = (line = "") => line.startsWith(COMMAND_INDENT);
    const source = lines.map((line, index) => {
        if (!isCommand(line)) return `${escapeMarkdown(line.trim())}  `;
        // A fence is closed only at the start of a line, by no less than its own length.
        const fence = "~".repeat(Math.max(3, ...lines.map((other) => other.split("~").length)));
        const [opening, closing] = [isCommand(lines[index - 1]), isCommand(lines[index + 1])];
        return `${opening ? "" : `${fence}shellscript\n`}${line.trim()}${closing ? "" : `\n${fence}`}`;
    });
    return new vscode.MarkdownString(source.join("\n"));
}

let toldNotInstalled = false;

/** Once in a window. Any other failure is told by the hover and the status bar. */
export function tellIfNotInstalled(error: unknown): void {
    if (!(error instanceof NotInstalled) || toldNotInstalled) return;
    toldNotInstalled = true;
    void vscode.window.showWarningMessage(error.message, "Open the setting").then((choice) => {
        if (choice) void vscode.commands.executeCommand("workbench.action.openSettings", "gpulib.daemon");
    });
}

/** Read-only documents of plain text, one for each title. */
export class Reports implements vscode.TextDocumentContentProvider {
    static readonly scheme = "gpulib";
    private readonly texts = new Map<string, string>();
    private readonly changes = new vscode.EventEmitter<vscode.Uri>();
    readonly onDidChange = this.changes.event;

    provideTextDocumentContent(uri: vscode.Uri): string {
        return this.texts.get(uri.path) ?? "";
    }

    async show(title: string, lines: Promise<string[]>): Promise<void> {
        const uri = vscode.Uri.from({ scheme: Reports.scheme, path: `${title}.txt` });
        this.texts.set(uri.path, `${(await lines.catch(failureLines)).join("\n")}\n`);
        this.changes.fire(uri);
        await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside });
    }
}
