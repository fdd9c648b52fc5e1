const QUIET_MILLISECONDS = 300;

/** Runs a job once things are quiet, never twice at a time, and again if it was asked for meanwhile. */
export class Refresher {
    private timer: NodeJS.Timeout | undefined;
    private running = false;
    private due = false;

    constructor(private readonly job: () => Promise<void>) {}

    request(): void {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => void this.run(), QUIET_MILLISECONDS);
    }

    dispose(): void {
        clearTimeout(this.timer);
        this.due = false;
    }

    private async run(): Promise<void> {
        this.due = this.running;
        if (this.running) return;
        this.running = true;
        await this.job().finally(() => {
            this.running = false;
            if (this.due) this.request();
        });
    }
}
