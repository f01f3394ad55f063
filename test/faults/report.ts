import { cpus } from 'node:os';
import type { Outcome } from './chaos';
import type { Violation } from './checker';
import { eventsOf } from './history';

const MAX_DETAILS = 5;

const machine = (): string =>
  `${cpus().length} cores (${cpus()[0]?.model.trim()}), Node ${process.versions.node}`;

const table = (head: string[], rows: (string | number)[][]): string =>
  [head, head.map(() => '---'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.toLocaleString('en')).join(' | ')} |`)
    .join('\n');

export function describeViolations(violations: Violation[]): string {
  return [...new Set(violations.map(({ assertion }) => assertion))]
    .flatMap((assertion) => {
      const details = violations.flatMap((each) =>
        each.assertion === assertion ? [`  ${each.detail}`] : [],
      );
      return [`Broken (${details.length}): ${assertion}`, ...details.slice(0, MAX_DETAILS)];
    })
    .join('\n');
}

/** The figures of docs/reliability.md. */
export function describeOutcome({ history, violations, struck, seconds }: Outcome, seed: string): string {
  const { runs, accepted, modelCalls, acts } = history;
  const all = { events: runs.flatMap(({ events }) => events) };
  const times = [...new Set(struck)].map((kind) => struck.filter((each) => each === kind).length);
  const count = <T>(items: T[], holds: (item: T) => boolean) => items.filter(holds).length;
  const each = [...new Set([Math.min(...times), Math.max(...times)])].join(' to ');
  return table(
    ['Figure', `Seed ${seed}`],
    [
      ['Requests accepted', accepted.length],
      ['Of those, by chat', count(accepted, ({ via }) => via === 'chat')],
      ['Runs completed', count(runs, ({ view }) => view.status === 'completed')],
      ['Faults', struck.length > 0 ? `${struck.length}, of ${times.length} kinds, ${each} of each` : 0],
      ['Model calls', modelCalls.length],
      ['Model calls that failed or were cut off', eventsOf(all, 'model.failed').length],
      ['Unsafe effects', count(acts, ({ act }) => act === 'effect')],
      [
        'Tool calls reported as unknown or unanswered',
        count(eventsOf(all, 'tool.finished'), ({ outcome }) => outcome === 'unknown' || outcome === 'failed'),
      ],
      [
        'Repeats put to the human',
        count(eventsOf(all, 'approval.requested'), ({ request }) => request.kind === 'repeat'),
      ],
      ['Chat messages listed as possibly not sent', history.undelivered.length],
      ['Violations', violations.length],
      ['Time', `${Math.round(seconds)} s on ${machine()}`],
    ],
  );
}
