// Whether a program may do without a load. Blocks are told by their indentation, which serves every language.
import { lastWord, type Line } from "./lexer";
import rules from "./rules.json";

export type Reach = "always" | "maybe" | "never";

const LOADER_WORDS = rules.loaders.map(({ name }) => lastWord({ text: name, offset: 0 }));

function has(line: Line | undefined, words: string[]): boolean {
    return line?.tokens.some((token) => words.includes(lastWord(token))) ?? false;
}

function directive(line: Line): string | undefined {
    return line.tokens[0]?.text === "#" ? (line.tokens[1]?.text ?? "") : undefined;
}

/** For the lines after an #if, and for those after its #else. */
function branches(line: Line): [Reach, Reach] {
    const words = line.tokens.slice(2).filter(({ text }) => !["defined", "(", ")", "|"].includes(text));
    // Mostly an include guard.
    if (directive(line) === "ifndef") return ["always", "maybe"];
    if (words.every(({ text }) => rules.other_systems.includes(text))) return ["never", "always"];
    return words.every(({ text }) => text === "__linux__") ? ["always", "never"] : ["maybe", "maybe"];
}

/** For each line, whether the preprocessor keeps it on Linux. */
export function preprocess(lines: Line[]): Reach[] {
    const weaker = (a: Reach, b: Reach) => (a === "always" || b === "never" ? b : a);
    const open: { outside: Reach; rest: Reach }[] = [];
    let reach: Reach = "always";
    return lines.map((line) => {
        const word = directive(line) ?? "";
        if (word.startsWith("if")) open.push({ outside: reach, rest: reach });
        const group = open.at(-1);
        if (group && word === "endif") {
            reach = group.outside;
            open.pop();
        } else if (group && /^(if|el)/.test(word)) {
            const [then, otherwise]: Reach[] = word === "else" ? [] : branches(line);
            reach = weaker(group.rest, then ?? "always");
            group.rest = weaker(group.rest, otherwise ?? "never");
        }
        return reach;
    });
}

/** The index of the first line after the block that this one heads. */
function blockEnd(lines: Line[], head: number): number {
    const indent = lines[head]?.indent ?? 0;
    const isInside = (line?: Line) => line && (line.indent > indent || line.tokens[0]?.text === "{");
    let end = head + 1;
    while (isInside(lines[end])) end++;
    return end;
}

/** A handler that ends the program, without trying another library, makes no load optional. */
function givesUp(lines: Line[], head: number, load: number): boolean {
    const block = lines.slice(head, blockEnd(lines, head));
    const triesAnother = block.some((line) => line !== lines[load] && has(line, LOADER_WORDS));
    const inMain = [...heads(lines, head)].some((index) => has(lines[index], ["main"]));
    return !triesAnother && block.some((line) => has(line, rules.fatal_words) || (inMain && has(line, ["return"])));
}

function isCaught(lines: Line[], head: number, load: number): boolean {
    const end = blockEnd(lines, head);
    const handler = [head, end, end + 1].find((index) => has(lines[index], ["except", "catch"]));
    return handler !== undefined && !givesUp(lines, handler, load);
}

/** The lines that head the blocks around this one, the nearest first. */
function* heads(lines: Line[], at: number): Generator<number> {
    let indent = lines[at]?.indent ?? 0;
    for (let index = at - 1; index >= 0 && indent > 0; index--) {
        const line = lines[index];
        if (!line || line.indent >= indent || directive(line) !== undefined) continue;
        if (line.tokens[0]?.text === "{") continue;
        indent = line.indent;
        yield index;
    }
}

/** dlopen throws nothing, so what guards it is a test of its result. */
function isTested(lines: Line[], load: number): boolean {
    const test = [load, blockEnd(lines, load)].find((index) => has(lines[index], rules.branch_words));
    // Whoever returns the result leaves the test to the caller.
    return test === undefined ? has(lines[load], ["return", "is_ok", "ok"]) : !givesUp(lines, test, load);
}

export function isGuarded(lines: Line[], at: number, returnsFailure: boolean): boolean {
    return [at, ...heads(lines, at)].some((index) => {
        const line = lines[index];
        if (has(line, ["try"])) return isCaught(lines, index, at);
        if (index === at && returnsFailure) return has(line, ["else"]) || isTested(lines, at);
        return has(line, rules.branch_words) && !has(line, ["__name__"]);
    });
}
