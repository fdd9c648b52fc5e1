// The host's health in the status bar.
import * as vscode from "vscode";

import { alarms, type Doctor } from "./api";
import { type Client, NotInstalled } from "./client";
import { failureLines, markdownOf } from "./display";
import { Refresher } from "./refresher";
import { shown } from "./text";
import { viewpointOf } from "./viewpoint";

const SUMMARIES_MAX = 5;

export class Health {
    private readonly item = vscode.window.createStatusBarItem("health", vscode.StatusBarAlignment.Left);
    private readonly refresher = new Refresher(() => this.update());

    constructor(private readonly client: Client) {
        this.item.name = "GPU health";
        this.item.command = "gpulib.doctor";
    }

    refresh(): void {
        this.refresher.request();
    }

    dispose(): void {
        this.refresher.dispose();
        this.item.dispose();
    }

    private async update(): Promise<void> {
        try {
            this.showAnswer(await this.client.doctor(viewpointOf()));
        } catch (error) {
            const text = error instanceof NotInstalled ? "gpulib is not installed" : "GPU: not checked";
            this.show(`$(question) ${text}`, failureLines(error));
        }
    }

    private showAnswer(answer: Doctor): void {
        const found = alarms(answer);
        const lines = found.slice(0, SUMMARIES_MAX).map(({ summary }) => shown(summary));
        const pace = this.client.watching
            ? "The gpulibd service reports changes as they happen."
            : "No gpulibd service is running: checked on save and on focus.";
        const worst = found[0]?.severity;
        if (!worst) {
            this.show("$(check) GPU: no fault", ["No fault was found.", "", pace]);
            return;
        }
        const count = found.filter(({ severity }) => severity === worst).length;
        this.show(`$(${worst}) GPU: ${String(count)} ${worst}${count > 1 ? "s" : ""}`, [...lines, "", pace], worst);
    }

    private show(text: string, lines: string[], severity?: string): void {
        this.item.text = text;
        this.item.tooltip = markdownOf(lines);
        this.item.accessibilityInformation = { label: [text.replace(/^\S+ /, ""), ...lines].join(" ") };
        this.item.backgroundColor = severity ? new vscode.ThemeColor(`statusBarItem.${severity}Background`) : undefined;
        this.item.show();
    }
}
