// The parts of io.gpulib.Host.varlink that are used here.

export interface Context {
    environment: Record<string, string>;
    directory?: string;
    program?: string;
    mount_namespace?: string;
}

export interface Hint {
    summary: string;
    commands: string[];
    sudo_commands?: string[] | null;
    actions: { looks_only?: boolean | null }[];
    needs_root: boolean;
    run_in: string;
    verified: boolean;
}

export interface Finding {
    code: string;
    severity: string;
    summary: string;
    evidence: string[];
    needed_by: string[];
    hints: Hint[];
}

export interface Answer {
    viewpoint?: string[] | null;
    findings: Finding[];
    unchecked: { what: string; reason: string }[];
}

export interface Why extends Answer {
    query: string;
    verdict: string;
    path?: string | null;
    real_path?: string | null;
}

export interface Doctor extends Answer {
    areas: { name: string; status: string; details: string[] }[];
}

export interface Explanation extends Answer {
    symptoms: { text: string; superseded: boolean }[];
}

export interface Status {
    variables: string[];
}

export function alarms(answer: Answer): Finding[] {
    return answer.findings.filter(({ severity }) => severity === "error" || severity === "warning");
}
