const QUIET_MILLISECONDS = 300;
// Doctor can take seconds in a large Python environment, and every save asks for it.
const REST_FOR_EACH_MILLISECOND = 2;

/** Runs a job once things are quiet, never twice at a time, and again if it was asked for meanwhile. */
export class Refresher {
    private timer: NodeJS.Timeout | undefined;
    private running = false;
    private due = false;
    private restUntil = 0;

    constructor(private readonly job: () => Promise<void>) {}

    request(): void {
        clearTimeout(this.timer);
        const delay = Math.max(QUIET_MILLISECONDS, this.restUntil - performance.now());
        this.timer = setTimeout(() => void this.run(), delay);
    }

    dispose(): void {
        clearTimeout(this.timer);
        this.due = false;
    }

    private async run(): Promise<void> {
        this.due = this.running;
        if (this.running) return;
        this.running = true;
        const started = performance.now();
        await this.job().finally(() => {
            this.restUntil = performance.now() + REST_FOR_EACH_MILLISECOND * (performance.now() - started);
            this.running = false;
            if (this.due) this.request();
        });
    }
}
