// Diagnostics, hovers and quick fixes for the library names in open documents.
import * as vscode from "vscode";

import type { Hint, Why } from "./api";
import type { Client } from "./client";
import { failureLines, markdownOf, tellIfNotInstalled } from "./display";
import { judge } from "./judge";
import { findMentions, type Mention } from "./mentions";
import { Refresher } from "./refresher";
import { repairAction } from "./repair";
import { whyLines } from "./report";
import rules from "./rules.json";
import { viewpointOf } from "./viewpoint";

export const SELECTOR = rules.languages
    .flatMap(({ names }) => names)
    .flatMap((language) => ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ language, scheme })));

const SEVERITIES = {
    error: vscode.DiagnosticSeverity.Error,
    warning: vscode.DiagnosticSeverity.Warning,
    note: vscode.DiagnosticSeverity.Information,
};

interface Problem {
    diagnostic: vscode.Diagnostic;
    hints: Hint[];
}

function rangeOf(document: vscode.TextDocument, { start, end }: Mention): vscode.Range {
    return new vscode.Range(document.positionAt(start), document.positionAt(end));
}

function problemOf(document: vscode.TextDocument, mention: Mention, answers: Map<string, Why>): Problem[] {
    const judgement = judge(mention, answers);
    if (!judgement) return [];
    const { message, severity, finding } = judgement;
    const diagnostic = new vscode.Diagnostic(rangeOf(document, mention), message, SEVERITIES[severity]);
    diagnostic.source = "gpulib";
    diagnostic.code = finding.code;
    return [{ diagnostic, hints: finding.hints }];
}

export class Checker implements vscode.HoverProvider, vscode.CodeActionProvider {
    private readonly collection = vscode.languages.createDiagnosticCollection("gpulib");
    private readonly problems = new WeakMap<vscode.TextDocument, Problem[]>();
    private readonly stale = new Set<vscode.TextDocument>();
    private readonly refresher = new Refresher(() => this.checkStale());

    constructor(
        private readonly client: Client,
        /** A problem has come or gone. */
        private readonly onNews: () => void,
    ) {}

    refresh(documents: readonly vscode.TextDocument[]): void {
        for (const document of documents.filter((each) => vscode.languages.match(SELECTOR, each))) {
            this.stale.add(document);
            this.refresher.request();
        }
    }

    forget(document: vscode.TextDocument): void {
        this.stale.delete(document);
        this.collection.delete(document.uri);
    }

    dispose(): void {
        this.stale.clear();
        this.refresher.dispose();
        this.collection.dispose();
    }

    async provideHover(document: vscode.TextDocument, position: vscode.Position) {
        const mentions = findMentions(document.getText(), document.languageId);
        const mention = mentions.find((each) => rangeOf(document, each).contains(position));
        if (!mention) return undefined;
        const lines = await this.client.why(mention.name, viewpointOf(document)).then(whyLines, failureLines);
        return new vscode.Hover(markdownOf(lines), rangeOf(document, mention));
    }

    provideCodeActions(document: vscode.TextDocument, range: vscode.Range): vscode.CodeAction[] {
        return (this.problems.get(document) ?? [])
            .filter(({ diagnostic }) => diagnostic.range.intersection(range))
            .flatMap(({ diagnostic, hints }) => {
                const { directory } = viewpointOf(document);
                return hints.flatMap((hint) => repairAction(hint, diagnostic, directory));
            });
    }

    private async checkStale(): Promise<void> {
        for (const document of [...this.stale]) {
            if (this.stale.delete(document)) await this.check(document);
        }
    }

    private async check(document: vscode.TextDocument): Promise<void> {
        const { version } = document;
        const mentions = findMentions(document.getText(), document.languageId);
        const answers = mentions.some(({ use }) => use !== "named")
            ? await this.askAbout(mentions, document)
            : new Map<string, Why>();
        // An edit has asked for another check.
        if (document.isClosed || document.version !== version) return;

        const problems = mentions.flatMap((mention) => problemOf(document, mention, answers));
        const diagnostics = problems.map(({ diagnostic }) => diagnostic);
        if (problems.length !== (this.problems.get(document)?.length ?? 0)) this.onNews();
        this.problems.set(document, problems);
        this.collection.set(document.uri, diagnostics);
    }

    /** What cannot be checked gets no diagnostic. */
    private async askAbout(mentions: Mention[], document: vscode.TextDocument): Promise<Map<string, Why>> {
        const viewpoint = viewpointOf(document);
        const answers = new Map<string, Why>();
        for (const name of new Set(mentions.map((mention) => mention.name))) {
            await this.client.why(name, viewpoint).then((answer) => answers.set(name, answer), tellIfNotInstalled);
        }
        return answers;
    }
}
