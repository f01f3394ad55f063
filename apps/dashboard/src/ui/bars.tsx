import { describeCost, totalCost, type Cost } from '@convoke/contracts';
import { count } from './format';

export interface Share extends Cost {
  name: string;
  tokens: number;
  /** The class that colours it in a chart beside this one. */
  colour?: string;
}

/** Adds up the shares that have one name. */
export function totalsOf(shares: Share[]): Share[] {
  const totals = new Map<string, Share>();
  for (const share of shares) {
    const { name, tokens } = share;
    const total = totals.get(name) ?? { tokens: 0, cost_usd: 0 };
    totals.set(name, { name, tokens: total.tokens + tokens, ...totalCost([total, share]) });
  }
  return [...totals.values()];
}

/** Cost compares shares only if all of it is known. */
export function measureOf(shares: Cost[]): 'cost_usd' | 'tokens' {
  const { cost_usd, unpriced_calls } = totalCost(shares);
  return cost_usd && !unpriced_calls ? 'cost_usd' : 'tokens';
}

/** Who spent what. */
export function Bars({
  shares,
  measure = measureOf(shares),
}: {
  shares: Share[];
  measure?: 'cost_usd' | 'tokens';
}) {
  const sizeOf = (share: Share) => share[measure] ?? 0;
  const sorted = shares.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  const most = sorted[0]?.[measure] || 1;
  return (
    <ul className="bars">
      {sorted.map((share) => (
        <li key={share.name}>
          <strong className="clip">{share.name}</strong>
          <span className="muted">
            {count(share.tokens)} tokens · {share.cost_usd === null && 'cost '}
            {describeCost(share)}
          </span>
          <span className="bar">
            <span className={share.colour} style={{ width: `${(100 * sizeOf(share)) / most}%` }} />
          </span>
        </li>
      ))}
    </ul>
  );
}
