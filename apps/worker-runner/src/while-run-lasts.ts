import { Superseded, type Bus } from '@convoke/bus';
import { conclusions } from '@convoke/domain/runs';

/**
 * Does long work for an event. The run's end aborts `signal`, and what the work then throws is no fault. So does the
 * service's stop, and the event is then delivered again.
 */
export async function whileRunLasts(
  bus: Bus,
  run: string,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  if (await bus.read.get(conclusions(run))) return;
  const over = new AbortController();
  const watching = (async () => {
    for await (const _ of bus.changes(run, over.signal))
      if (await bus.read.get(conclusions(run))) over.abort();
  })().catch(() => {});
  try {
    await work(AbortSignal.any([over.signal, bus.stopping.signal]));
  } catch (error) {
    bus.stopping.signal.throwIfAborted();
    if (!(error instanceof Superseded) && !over.signal.aborted) throw error;
  } finally {
    over.abort();
    await watching;
  }
}
