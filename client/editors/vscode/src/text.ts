// Anybody can name a file. These keep such a name text, wherever it goes.

// C0, DEL and C1; then Unicode's direction marks, line separators and direction overrides.
// eslint-disable-next-line no-control-regex
const CONTROLS = /[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

export function hasControls(text: string): boolean {
    return text.search(CONTROLS) >= 0;
}

export function printable(text: string): string {
    return text.replace(CONTROLS, (control) => Buffer.from(control).toString("hex").replace(/../g, "\\x$&"));
}

/** A string as requests spell it. */
export function toWire(text: string): string {
    // The round trip replaces half a surrogate pair, which is not UTF-8.
    return Buffer.from(text).toString().replaceAll("\\", "\\\\").replaceAll("\0", " ");
}

/** A string of a reply, on one line. Bytes that are not UTF-8 stay \xNN. */
export function shown(wire: string): string {
    return printable(wire.replaceAll("\\\\", "\\"));
}

/** MarkdownString.appendText would still make a link of what looks like an address. */
export function escapeMarkdown(text: string): string {
    return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

export function shellQuote(text: string): string {
    return `'${text.replaceAll("'", "'\\''")}'`;
}
