// Ties the parts to VS Code's events and commands.
import * as vscode from "vscode";

import { Checker, SELECTOR } from "./checker";
import { Client } from "./client";
import { Reports } from "./display";
import { Health } from "./health";
import { TYPE_REPAIR, typeRepair } from "./repair";
import { doctorLines, explanationLines } from "./report";
import { pythonEnvironments, viewpointOf } from "./viewpoint";

const { commands, languages, window, workspace } = vscode;
const SETTINGS = ["gpulib", "python", "terminal.integrated.env"];

/** An extension can read a terminal's selection only by way of the clipboard. */
async function terminalSelection(): Promise<string> {
    const { clipboard } = vscode.env;
    const before = await clipboard.readText();
    await clipboard.writeText("");
    await commands.executeCommand("workbench.action.terminal.copySelection");
    const selection = await clipboard.readText();
    await clipboard.writeText(before);
    return selection;
}

function editorSelection(): string {
    const editor = window.activeTextEditor;
    if (!editor) return "";
    const { document, selection } = editor;
    return selection.isEmpty ? document.lineAt(selection.active).text : document.getText(selection);
}

function registerCommands(client: Client): vscode.Disposable[] {
    const reports = new Reports();
    const explain = (text: string) =>
        reports.show("gpulib explain", client.explain(text, viewpointOf()).then(explanationLines));
    return [
        workspace.registerTextDocumentContentProvider(Reports.scheme, reports),
        commands.registerCommand(TYPE_REPAIR, typeRepair),
        commands.registerCommand("gpulib.explainSelection", () => explain(editorSelection())),
        commands.registerCommand("gpulib.explainTerminalSelection", () => terminalSelection().then(explain)),
        commands.registerCommand("gpulib.doctor", () =>
            reports.show("gpulib doctor", client.doctor(viewpointOf()).then(doctorLines)),
        ),
    ];
}

function registerChecks(checker: Checker, refreshAll: () => void): vscode.Disposable[] {
    const refresh = (document?: vscode.TextDocument) => {
        checker.refresh(document ? [document] : []);
    };
    return [
        languages.registerHoverProvider(SELECTOR, checker),
        languages.registerCodeActionsProvider(SELECTOR, checker, {
            providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
        }),
        workspace.onDidOpenTextDocument(refresh),
        workspace.onDidChangeTextDocument(({ document }) => {
            refresh(document);
        }),
        window.onDidChangeActiveTextEditor((editor) => {
            refresh(editor?.document);
        }),
        workspace.onDidCloseTextDocument((document) => {
            checker.forget(document);
        }),
        workspace.onDidSaveTextDocument(refreshAll),
        workspace.onDidChangeWorkspaceFolders(refreshAll),
        window.onDidChangeWindowState(({ focused }) => {
            if (focused) refreshAll();
        }),
        workspace.onDidChangeConfiguration((change) => {
            if (SETTINGS.some((section) => change.affectsConfiguration(section))) refreshAll();
        }),
    ];
}

export function activate({ subscriptions }: vscode.ExtensionContext): void {
    // With a remote workspace, this is the remote machine's.
    if (process.platform !== "linux") return;

    const client = new Client(() => {
        const daemon = workspace.getConfiguration("gpulib").get<string>("daemon", "");
        return daemon === "" ? "gpulibd" : daemon;
    });
    const health = new Health(client);
    const checker = new Checker(client, () => {
        health.refresh();
    });
    let pythonChanges: vscode.Disposable | undefined;
    const refreshAll = () => {
        // The Python extension may start at any time after this one.
        pythonChanges ??= pythonEnvironments()?.onDidChangeActiveEnvironmentPath(refreshAll);
        checker.refresh(workspace.textDocuments);
        health.refresh();
    };

    subscriptions.push(client, checker, health, ...registerCommands(client), ...registerChecks(checker, refreshAll));
    subscriptions.push({ dispose: () => void pythonChanges?.dispose() });
    client.watch(refreshAll);
    refreshAll();
}
