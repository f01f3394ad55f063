import type { Share } from '../ui/bars';
import { count, dollars } from '../ui/format';

const DAY_MS = 86_400_000;

/** A bar for each of the last `days` days. A share's name is its day. */
export function DayChart({
  shares,
  days,
  measure,
}: {
  shares: Share[];
  days: number;
  measure: 'usd' | 'tokens';
}) {
  const format = measure === 'usd' ? dollars : count;
  const points = Array.from({ length: days }, (_, index) => {
    const day = new Date(Date.now() - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    return { day, value: shares.find(({ name }) => name === day)?.[measure] ?? 0 };
  });
  const most = Math.max(...points.map(({ value }) => value));
  return (
    <div className="chart">
      <small>{format(most)}</small>
      <ol>
        {points.map(({ day, value }) => (
          <li key={day} title={`${day}: ${format(value)}`}>
            <span className="unseen">{`${day}: ${format(value)}`}</span>
            <span className="day" style={{ height: `${(100 * value) / (most || 1)}%` }} />
          </li>
        ))}
      </ol>
      <div className="task-foot">
        <small>{points[0]?.day}</small>
        <small>Today (UTC)</small>
      </div>
    </div>
  );
}
