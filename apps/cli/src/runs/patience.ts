import { DEFAULT_MAX_WAIT, durationMs, durationSchema, isTrouble, Problem } from '@convoke/contracts';
import type { Api, Update } from '../client/api';

const PROGRESS = ['model.replied', 'compaction.replied', 'proxy.replied', 'tool.finished'];
/** A timer takes no longer delay. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** How long a command that nobody watches follows a run that trouble has stopped. */
export function maxWait(): string {
  const given = process.env.CONVOKE_MAX_WAIT?.trim() || DEFAULT_MAX_WAIT;
  if (durationSchema.safeParse(given).success) return given;
  throw new Problem(
    'invalid',
    `CONVOKE_MAX_WAIT takes a time with its unit, such as 30m, and is "${given}".`,
  );
}

/** Calls `onOut` once a run has stalled and got no further for `limit`. A try that is under way is let finish. */
export class Patience {
  private timer: NodeJS.Timeout | undefined;
  private stalled = false;
  private out = false;

  constructor(
    private readonly limit: string,
    private readonly onOut: () => void,
  ) {}

  take(update: Update): void {
    if (PROGRESS.includes(update.type)) this.reset();
    if (update.type !== 'standing') return;
    this.stalled = Boolean(update.data.stalled);
    if (this.stalled)
      this.timer ??= setTimeout(() => this.runOut(), Math.min(durationMs(this.limit), MAX_TIMER_MS));
    if (this.stalled && this.out) this.onOut();
  }

  reset(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.out = false;
  }

  private runOut(): void {
    this.out = true;
    if (this.stalled) this.onOut();
  }
}

/** Follows a run that a command makes for its own use, and throws if trouble stalls it for too long. */
export async function* followOrGiveUp(api: Api, run: string, signal?: AbortSignal): AsyncGenerator<Update> {
  const limit = maxWait();
  const givenUp = new AbortController();
  const patience = new Patience(limit, () => givenUp.abort());
  let cause = '';
  try {
    for await (const update of api.attach(
      run,
      AbortSignal.any([givenUp.signal, ...(signal ? [signal] : [])]),
    )) {
      if (update.type === 'standing') cause = update.data.waiting_on.find(isTrouble)?.description ?? cause;
      patience.take(update);
      yield update;
    }
  } finally {
    patience.reset();
  }
  if (givenUp.signal.aborted)
    throw new Problem('unavailable', `${run} got no further in ${limit} (CONVOKE_MAX_WAIT). ${cause}`);
}
