import {
  Problem,
  SYSTEM,
  type FieldError,
  type ProblemKind,
  type RunEvent,
  type ServiceName,
} from '@convoke/contracts';
import type { Change } from './change';
import { mailField, type Operation } from './commit';
import type { Deliveries } from './deliveries';
import type { Outages } from './outages';
import type { Reader } from './reader';
import { WholeSpaceReader } from './sources';
import { RESEND_WINDOW_MS, Superseded, type Rule, type TransactOptions } from './transaction';

export interface Handled {
  value?: unknown;
  problem?: { kind: ProblemKind; message: string; errors?: FieldError[] };
}
export const handlingOf = (space: string, mail: string): Operation =>
  space === SYSTEM ? { id: mail, rememberMs: RESEND_WINDOW_MS } : { id: mail };

/** How a service answers the events that it is sent. */
export class Answers {
  constructor(
    private readonly service: ServiceName,
    private readonly read: Reader,
    private readonly deliveries: Deliveries,
    private readonly outages: Outages,
    private readonly transact: <T>(space: string, rule: Rule<T>, options: TransactOptions) => Promise<T>,
  ) {}

  /**
   * Commits a rule's answer to an event, once, however often the event is delivered. If the rule throws a
   * `Problem`, nothing changes and whoever asked gets that problem.
   */
  async handle(event: RunEvent, rule: Rule<unknown>, { readsWidely = false } = {}): Promise<void> {
    const commit = (answer: Rule<Handled>) => this.answer([event], answer, readsWidely);
    try {
      await commit(async (change) => ({ value: await rule(change) })).catch((error: unknown) => {
        if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
        if (/No space left on device|ENOSPC/.test(error.message)) this.outages.requireRoom();
        const { kind, message, errors } = error;
        return commit(() => ({ problem: { kind, message, errors } }));
      });
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
    }
  }

  /**
   * As `handle`, but one commit also answers the events that wait right behind this one, if they all fit. Should that
   * fail for any reason, each is answered alone.
   */
  async handleTogether<E extends RunEvent>(
    event: E,
    fits: (event: RunEvent) => event is E,
    rule: (change: Change, events: E[]) => Promise<void>,
  ): Promise<void> {
    const { deliveries } = this;
    if (deliveries.isAnswered(event)) return;
    const events = deliveries.fittingFrom(event, fits);
    const together = () =>
      this.answer(events, async (change) => ({ value: await rule(change, events) }), true).catch(
        () => undefined,
      );
    if (events.length > 1 && (await together())) return deliveries.markAnswered(events);
    return this.handle(event, (change) => rule(change, [event]), { readsWidely: true });
  }

  /** The operation names every event, so that the answer to one of them never passes for an answer to all. */
  private answer(events: RunEvent[], rule: Rule<Handled>, readsWidely: boolean): Promise<Handled> {
    const { run } = events[0] as RunEvent;
    const mailOf = ({ id }: RunEvent) => mailField(this.service, id);
    return this.transact(
      run,
      (change) => {
        for (const event of events) {
          this.guardUnhandled(change, event);
          change.write({ write: 'handled', mail: mailOf(event) });
        }
        return rule(change);
      },
      {
        operation: handlingOf(run, events.map(mailOf).join('+')),
        source: readsWidely ? new WholeSpaceReader(this.read, run) : undefined,
      },
    );
  }

  /** Has a change refused once this service has answered the event. For a handler that commits in several steps. */
  guardUnhandled(change: Change, event: RunEvent): void {
    change.traceparent = event.traceparent;
    for (const guard of this.deliveries.guardsOf(event)) change.guard(guard);
  }
}
