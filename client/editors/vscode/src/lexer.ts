// Just enough of a lexer to tell code from comments and strings, in the languages of rules.json.
import rules from "./rules.json";

export type Language = (typeof rules.languages)[number];

export interface Token {
    /** Words that are joined by "." or "::" make one token, spelled with dots. A string is `"`. */
    text: string;
    /** What a one-line string holds, and where that begins in the source. */
    value?: string;
    offset: number;
}

/** A line that has code. */
export interface Line {
    indent: number;
    tokens: Token[];
}

// The rest of a longer line, which a program wrote, is passed over.
const LINE_TOKENS_MAX = 2048;
// An escaped quote opens no string, or each one in a long string would be searched from.
const WORD = /\w+(?:(?:\.|::)\w+)*|\\["']/y;
const STRING = /[a-zA-Z]{0,2}(["'])((?:\\.|(?!\1)[^\\\n]){0,4096})\1/y;

export function languageNamed(name: string): Language | undefined {
    return rules.languages.find(({ names }) => names.includes(name));
}

function matchAt(pattern: RegExp, source: string, offset: number): RegExpExecArray | null {
    pattern.lastIndex = offset;
    return pattern.exec(source);
}

function find(source: string, mark: string, offset: number): number {
    const at = source.indexOf(mark, offset);
    return at < 0 ? source.length : at;
}

/** Where the thing at this offset ends, and its token unless it is a comment. */
function read(source: string, offset: number, language: Language): [number, Token?] {
    if (source.startsWith(language.comment, offset)) return [find(source, "\n", offset)];
    if (language.block_comments && source.startsWith("/*", offset)) return [find(source, "*/", offset + 2) + 2];

    const start = offset + (matchAt(/[a-zA-Z]{0,2}/y, source, offset)?.[0].length ?? 0);
    const quote = language.long_quotes.find((mark) => source.startsWith(mark, start));
    if (quote) return [find(source, quote, start + quote.length) + quote.length, { text: '"', offset }];

    const string = matchAt(STRING, source, offset);
    if (string) return [offset + string[0].length, { text: '"', value: string[2], offset: start + 1 }];

    const word = matchAt(WORD, source, offset)?.[0] ?? source.charAt(offset);
    return [offset + word.length, { text: word.replaceAll("::", "."), offset }];
}

export function lex(source: string, language: Language): Line[] {
    const lines: Line[] = [];
    let line: Line = { indent: 0, tokens: [] };
    for (let offset = 0; offset < source.length; ) {
        const character = source.charAt(offset);
        if (character === "\n") line = { indent: 0, tokens: [] };
        else if (character <= " " && line.tokens.length === 0) line.indent += character === "\t" ? 8 : 1;

        const [end, token] = character <= " " ? [offset + 1] : read(source, offset, language);
        if (token && line.tokens.length < LINE_TOKENS_MAX && line.tokens.push(token) === 1) lines.push(line);
        offset = end;
    }
    return lines;
}

/** exit for sys.exit */
export function lastWord({ text }: Token): string {
    return text.slice(text.lastIndexOf(".") + 1);
}
