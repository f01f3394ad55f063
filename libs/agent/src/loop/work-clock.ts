/** A run's working time as one piece of unbroken work sees it. A step's time is counted only when it ends, so this adds its own. */
export class WorkClock {
  private zeroAt = Infinity;
  isStopped = false;

  /** It stands still while `waitedMs` grows. */
  constructor(private readonly waitedMs = () => 0) {}

  /** What has passed and is not counted yet was no work, and nor is what passes until `start`. */
  stop(): void {
    this.isStopped = true;
    this.zeroAt = Infinity;
  }

  start(): void {
    this.isStopped = false;
  }

  /** Takes the run's counter of working time. */
  workedMs(countedMs: number): number {
    const now = this.now();
    this.zeroAt = Math.min(this.zeroAt, now - countedMs);
    return now - this.zeroAt;
  }

  /** Returns what tells how long a step that begins now has worked. */
  stopwatch(): () => number {
    const startMs = this.now();
    return () => Math.round(this.now() - startMs);
  }

  private now(): number {
    return performance.now() - this.waitedMs();
  }
}
