import { count, dollars } from './format';

export interface Share {
  name: string;
  tokens: number;
  usd: number;
}

/** Adds up the shares that have one name. */
export function totalsOf(shares: Share[]): Share[] {
  const totals = new Map<string, Share>();
  for (const { name, tokens, usd } of shares) {
    const total = totals.get(name) ?? { name, tokens: 0, usd: 0 };
    totals.set(name, { name, tokens: total.tokens + tokens, usd: total.usd + usd });
  }
  return [...totals.values()];
}

/** Who spent what. The bars show cost, or tokens where nothing had a price. */
export function Bars({ shares }: { shares: Share[] }) {
  const measure = shares.some(({ usd }) => usd > 0) ? 'usd' : 'tokens';
  const sorted = shares.toSorted((a, b) => b[measure] - a[measure]);
  const most = sorted[0]?.[measure] || 1;
  return (
    <ul className="bars">
      {sorted.map((share) => (
        <li key={share.name}>
          <strong className="clip">{share.name}</strong>
          <span className="muted">
            {count(share.tokens)} tokens · {dollars(share.usd)}
          </span>
          <span className="bar">
            <span style={{ width: `${(100 * share[measure]) / most}%` }} />
          </span>
        </li>
      ))}
    </ul>
  );
}
