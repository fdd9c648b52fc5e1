// What an answer means for one place in the source. An error or a warning means that the program is really hurt.
import { alarms, type Finding, type Why } from "./api";
import { type Mention, stemOf } from "./mentions";
import { headline } from "./report";
import rules from "./rules.json";
import { shown } from "./text";

export interface Judgement {
    severity: "error" | "warning" | "note";
    message: string;
    finding: Finding;
}

function hasWorkingAlternative(mention: Mention, answers: Map<string, Why>): boolean {
    return [...answers].some(
        ([name, { verdict }]) => name !== mention.name && verdict === "loads" && stemOf(name) === stemOf(mention.name),
    );
}

/** `answers` holds one for each name in the file. */
export function judge(mention: Mention, answers: Map<string, Why>): Judgement | undefined {
    const answer = answers.get(mention.name);
    const finding = answer && alarms(answer)[0];
    const optional = mention.use === "optional";
    if (!finding || mention.use === "named" || answer.verdict === "unknown") return undefined;
    if (optional && hasWorkingAlternative(mention, answers)) return undefined;

    const message = `${headline(answer)}. ${shown(finding.summary)}`;
    if (mention.afterFramework && finding.code === "not-on-search-path")
        return { severity: "note", message: `${message} An imported package may load it first.`, finding };
    // A broken library still hurts a program that can do without: it falls back in silence.
    if (optional && rules.absence_codes.includes(finding.code))
        return { severity: "note", message: `${message} The program may do without it.`, finding };
    return { severity: answer.verdict === "fails" && !optional ? "error" : "warning", message, finding };
}
