import { SPEND_DIMENSIONS, type RunView, type SpendReport, type SpendRow } from '@convoke/contracts';
import { expect } from '@jest/globals';
import type { Client } from './client';

/** For an installation whose only run this is. */
export async function expectSpendOf(api: Client, { usage }: RunView): Promise<void> {
  expect(usage.input_tokens).toBeGreaterThan(0);
  for (const by of SPEND_DIMENSIONS) {
    const { rows } = await api.get<SpendReport>(`/v1/spend?by=${by}`);
    const sum = (of: (row: SpendRow) => number) => rows.reduce((total, row) => total + of(row), 0);
    expect(rows.map((row) => row[by])).not.toContain(null);
    expect([by, sum((row) => row.input_tokens), sum((row) => row.output_tokens)]).toEqual([
      by,
      usage.input_tokens,
      usage.output_tokens,
    ]);
  }
}
