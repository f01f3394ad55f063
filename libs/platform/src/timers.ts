import type { TimerRule } from '@convoke/bus';

/** What this service does when each kind of timer is due. Providers add to it in their constructors. */
export class Timers {
  readonly rules = new Map<string, TimerRule>();

  on(kind: string, rule: TimerRule): void {
    this.rules.set(kind, rule);
  }
}
