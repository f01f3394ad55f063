import { costOf, type SpendDimension, type SpendRow } from '@convoke/contracts';
import { NANO_PER_USD, SPEND } from '@convoke/domain/budget';
import type { NamedTotal } from './visible-totals';

const RUNS = 'runs';

export const countsRuns = (by: readonly SpendDimension[]) => !by.includes('agent') && !by.includes('model');

export function sumOf(totals: NamedTotal[]) {
  const sums = new Map<string, number>();
  for (const { counter, amount } of totals) sums.set(counter, (sums.get(counter) ?? 0) + amount);
  const sum = (counter: string) => sums.get(counter) ?? 0;
  return {
    runs: sum(RUNS),
    input_tokens: sum(SPEND.input),
    cached_tokens: sum(SPEND.cached),
    cache_write_tokens: sum(SPEND.cacheWrite),
    output_tokens: sum(SPEND.output),
    ...costOf(sum(SPEND.cost) / NANO_PER_USD, sum(SPEND.unpricedCalls)),
  };
}

/** A row for each combination of these dimensions, in their order. Each total is in exactly one. */
export function rowsOf(totals: NamedTotal[], by: readonly SpendDimension[]): SpendRow[] {
  const withRuns = countsRuns(by);
  const groups = new Map<string, NamedTotal[]>();
  for (const total of totals) {
    if (total.counter === RUNS && !withRuns) continue;
    // It sorts as its names do, with what was not recorded last.
    const key = by.map((dimension) => total[dimension] ?? '\uffff').join('\0');
    if (!groups.get(key)?.push(total)) groups.set(key, [total]);
  }
  return [...groups]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, group]) => {
      const { runs, ...amounts } = sumOf(group);
      const names = Object.fromEntries(by.map((dimension) => [dimension, group[0]?.[dimension]]));
      return { ...names, ...(withRuns && { runs }), ...amounts };
    });
}
