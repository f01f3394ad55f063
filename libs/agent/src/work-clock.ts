/** A run's working time as one piece of unbroken work sees it. A step's time is counted only when it ends, so this adds its own. */
export class WorkClock {
  private zeroAt = Infinity;
  isStopped = false;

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
    const now = performance.now();
    this.zeroAt = Math.min(this.zeroAt, now - countedMs);
    return now - this.zeroAt;
  }
}
