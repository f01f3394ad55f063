import {
  MANAGER_TEAM,
  NOT_RECORDED,
  totalCost,
  type SpendDimension,
  type SpendRow,
} from '@convoke/contracts';
import type { Share } from '../ui/bars';
import { tokensOf } from '../ui/format';

export type Measure = 'cost_usd' | 'tokens';

/** The rows that have one name. */
export interface Group extends Share {
  rows: SpendRow[];
}

export const teamName = (team = '') => (team === MANAGER_TEAM ? 'Manager' : team);

function nameOf(row: SpendRow, by: SpendDimension): string {
  if (by === 'team') return teamName(row.team);
  const name = row[by] ?? NOT_RECORDED;
  return by === 'agent' ? `${name} · ${teamName(row.team)}` : name;
}

export const sumOf = (rows: SpendRow[], of: (row: SpendRow) => number | undefined): number =>
  rows.reduce((sum, row) => sum + (of(row) ?? 0), 0);

export const groupOf = (name: string, rows: SpendRow[]): Group => ({
  name,
  rows,
  tokens: sumOf(rows, tokensOf),
  ...totalCost(rows),
});

/** The largest first, or of days the latest. */
export function groupsOf(rows: SpendRow[], by: SpendDimension, measure: Measure): Group[] {
  const named = new Map<string, SpendRow[]>();
  for (const row of rows) if (!named.get(nameOf(row, by))?.push(row)) named.set(nameOf(row, by), [row]);
  return [...named]
    .map(([name, its]) => groupOf(name, its))
    .sort((a, b) =>
      by === 'day'
        ? b.name.localeCompare(a.name)
        : (b[measure] ?? 0) - (a[measure] ?? 0) || b.tokens - a.tokens,
    );
}

/** The first few, and the rest as one. */
export function withOthers(groups: Group[], most: number): Group[] {
  if (groups.length <= most) return groups;
  const rest = groups.slice(most - 1);
  return [
    ...groups.slice(0, most - 1),
    groupOf(
      `${rest.length} others`,
      rest.flatMap(({ rows }) => rows),
    ),
  ];
}
