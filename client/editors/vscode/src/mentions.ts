// Finds the names of GPU libraries in source code, and tells which of them the program loads.
import { isGuarded, preprocess } from "./guards";
import { type Language, languageNamed, lex, type Line, type Token } from "./lexer";
import rules from "./rules.json";

const SOURCE_CHARACTERS_MAX = 1 << 20;
const MENTIONS_MAX = 64;
const DECLARATION_TOKENS_MAX = 16;

type Loader = (typeof rules.loaders)[number];

export interface Mention {
    /** As the dynamic loader gets it. */
    name: string;
    start: number;
    end: number;
    /** "named": no call that loads it is in sight. */
    use: "required" | "optional" | "named";
    /** The file imports a package that loads libraries from wheels, after which their names load too. */
    afterFramework: boolean;
}

/** A token in its surroundings. */
interface Site {
    token: Token;
    line: number;
    optional: boolean;
    /** The call of which it is a whole argument. */
    call?: { loader: Loader; line: number };
}

const STEMS = new RegExp(`^(${rules.stems.join("|").replaceAll(".", "\\.").replaceAll("*", ".*")})$`);

/** libcuda for /lib/libcuda.so.1; undefined for what is not a GPU library of Linux. */
export function stemOf(name: string): string | undefined {
    const stem = /^(\S+?)\.so(\.\d+)*$/.exec(name.slice(name.lastIndexOf("/") + 1))?.[1];
    return stem && STEMS.test(stem) ? stem : undefined;
}

function loaderNamed(callee = ""): Loader | undefined {
    return rules.loaders.find(({ name }) => callee === name || callee.endsWith(`.${name}`));
}

function findSites(lines: Line[], language: Language): Site[] {
    const reach = language.preprocessor ? preprocess(lines) : [];
    const sites = lines.flatMap(({ tokens }, line): Site[] =>
        reach[line] === "never" ? [] : tokens.map((token) => ({ token, line, optional: reach[line] === "maybe" })),
    );
    const calls: Site["call"][] = [];
    sites.forEach((site, index) => {
        const [before = "", after = ""] = [sites[index - 1]?.token.text, sites[index + 1]?.token.text];
        if (site.token.text === "(") {
            const loader = loaderNamed(before);
            calls.push(loader && { loader, line: site.line });
        } else if (site.token.text === ")") {
            calls.pop();
        } else if (["(", ",", "="].includes(before) && [",", ")"].includes(after)) {
            site.call = calls.at(-1);
        }
    });
    return sites;
}

/** NAME, where the line does nothing but give this string to NAME. */
function constantOf(line: Line | undefined, string: Token): string | undefined {
    if (!line || line.tokens.length > DECLARATION_TOKENS_MAX) return undefined;
    const tokens = line.tokens.filter(({ text }) => ![";", "[", "]"].includes(text));
    if (tokens.at(-1) !== string) return undefined;
    const words = tokens.map(({ text }) => text);
    if (words[1] === "define") return words[2];
    // Python and Rust put a type between the name and the value.
    const typed = words.findIndex((word, index) => word === ":" && index > 0 && words[index - 1] !== "else");
    return words.at(-2) !== "=" ? undefined : words.at(typed > 0 ? typed - 1 : -3);
}

function useOf(lines: Line[], string: Site, load: Site | undefined): Mention["use"] {
    if (!load?.call) return "named";
    // A relative path depends on where the program is started.
    const relative = /^[^/]+\//.test(string.token.value ?? "");
    const guarded =
        isGuarded(lines, load.call.line, load.call.loader.returns_failure ?? false) ||
        (load !== string && isGuarded(lines, string.line, false));
    return relative || guarded || string.optional || load.optional ? "optional" : "required";
}

function importsFramework({ tokens: [keyword, module] }: Line): boolean {
    const name = module?.text.split(".")[0] ?? "";
    return ["import", "from"].includes(keyword?.text ?? "") && rules.frameworks.includes(name);
}

export function findMentions(source: string, languageName: string): Mention[] {
    const language = languageNamed(languageName);
    if (!language || source.length > SOURCE_CHARACTERS_MAX) return [];
    const lines = lex(source, language);
    const sites = findSites(lines, language);
    const passed = new Map(sites.filter(({ call }) => call).map((site) => [site.token.text, site]));
    const afterFramework = lines.some(importsFramework);

    const mentions: Mention[] = [];
    for (const site of sites) {
        const { value, offset } = site.token;
        // A format or an escape would have to be evaluated.
        if (!value || /[\\%{$]/.test(value)) continue;
        const load = site.call ? site : passed.get(constantOf(lines[site.line], site.token) ?? "");
        const name = load?.call?.loader.short_names && !stemOf(value) ? `lib${value}.so` : value;
        if (!stemOf(name)) continue;
        const use = useOf(lines, site, load);
        if (mentions.push({ name, start: offset, end: offset + value.length, use, afterFramework }) === MENTIONS_MAX)
            break;
    }
    return mentions;
}
