/** Adds up how long a turn has waited for storage. Waits that overlap count once. */
export class StorageWaits {
  private open = 0;
  private sinceMs = 0;
  private pastMs = 0;

  get totalMs(): number {
    return this.pastMs + (this.open > 0 ? performance.now() - this.sinceMs : 0);
  }

  /** Returns what ends this wait. */
  begin(): () => void {
    if (this.open++ === 0) this.sinceMs = performance.now();
    return () => {
      if (--this.open === 0) this.pastMs += performance.now() - this.sinceMs;
    };
  }
}
