// Answers in words. Each line is plain text without control characters; an indented one is a command.
import type { Answer, Doctor, Explanation, Finding, Hint, Why } from "./api";
import { printable, shellQuote, shown } from "./text";

export const COMMAND_INDENT = "    ";

const VERDICTS: Record<string, string> = {
    loads: "loads",
    fails: "does not load",
    unusable: "loads, but cannot do its job",
};

export function headline({ query, verdict }: Why): string {
    return `${shown(query)} ${VERDICTS[verdict] ?? "could not be judged"}`;
}

/** A service of release 0.1.0 gives only the lines for a root shell. */
export function commandsOf(hint: Hint): string[] {
    if (!hint.needs_root || hint.run_in === "target" || process.geteuid?.() === 0) return hint.commands;
    return hint.sudo_commands ?? hint.commands.map((line) => `sudo sh -c ${shellQuote(line)}`);
}

function onlyLooks({ actions }: Hint): boolean {
    return actions.length > 0 && actions.every(({ looks_only }) => looks_only);
}

function hintLines(hint: Hint, _index: number, hints: Hint[]): string[] {
    const label = onlyLooks(hint) ? "Check" : hint === hints.find((other) => !onlyLooks(other)) ? "Fix" : "Or";
    const checked = hint.verified ? " (checked by simulation)" : "";
    const place = hint.run_in === "target" ? ", inside the examined system" : "";
    return [
        `${label}${checked}${place}: ${shown(hint.summary)}`,
        ...commandsOf(hint).map((command) => COMMAND_INDENT + printable(command)),
    ];
}

function findingLines(finding: Finding): string[] {
    const lines = ["", shown(`${finding.severity} [${finding.code}]: ${finding.summary}`)];
    if (finding.severity === "note") return lines;
    lines.push(...finding.evidence.map(shown));
    const chain = finding.needed_by.join(", which is needed by ");
    if (chain) lines.push(shown(`Needed by ${chain}.`));
    return [...lines, ...finding.hints.flatMap(hintLines)];
}

function answerLines({ viewpoint, findings, unchecked }: Answer): string[] {
    const gaps = unchecked.map(({ what, reason }) => shown(`Not checked: ${what} (${reason}).`));
    // An editor's user gave no such option.
    const view = (viewpoint ?? []).map((line) => shown(line.replace(", found from --for", "")));
    return [...view, ...findings.flatMap(findingLines), ...(gaps.length ? ["", ...gaps] : [])];
}

export function whyLines(answer: Why): string[] {
    const paths = [...new Set([answer.path, answer.real_path])].filter(Boolean);
    return [headline(answer), ...(paths.length ? [shown(paths.join(" → "))] : []), ...answerLines(answer)];
}

export function doctorLines(answer: Doctor): string[] {
    const areas = answer.areas.map(({ name, status, details }) => [`${name}: ${status}`, ...details].join("; "));
    return [...areas.map(shown), ...answerLines(answer)];
}

export function explanationLines(answer: Explanation): string[] {
    if (answer.symptoms.length === 0) return ["Nothing was recognised in this text."];
    const texts = new Set(answer.symptoms.filter(({ superseded }) => !superseded).map(({ text }) => text));
    return [...[...texts].map((text) => `Recognised: ${shown(text)}`), ...answerLines(answer)];
}
