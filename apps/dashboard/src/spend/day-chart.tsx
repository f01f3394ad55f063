import { describeCost, dollars } from '@convoke/contracts';
import { count } from '../ui/format';
import { groupOf, type Group, type Measure } from './groups';

interface Props {
  /** Each has a colour, and a part of each day's column. */
  series: Group[];
  days: string[];
  measure: Measure;
}

export function DayChart({ series, days, measure }: Props) {
  const format = (group: Group) =>
    measure === 'tokens' ? `${count(group.tokens)} tokens` : describeCost(group);
  const columns = days.map((day) => {
    const parts = series.map(({ name, rows }) =>
      groupOf(
        name,
        rows.filter((row) => row.day === day),
      ),
    );
    const whole = groupOf(
      day,
      parts.flatMap(({ rows }) => rows),
    );
    const shares = parts.filter(({ tokens }) => tokens > 0 && series.length > 1);
    const text = [`${day}: ${format(whole)}`, ...shares.map((part) => `${part.name}: ${format(part)}`)];
    return { day, parts, whole, text };
  });
  const most = Math.max(...columns.map(({ whole }) => whole[measure] ?? 0));
  return (
    <div className="chart">
      <small aria-hidden>
        {most === 0 ? 'Nothing to draw' : measure === 'tokens' ? `${count(most)} tokens` : dollars(most)}
      </small>
      <ol aria-label={measure === 'tokens' ? 'Tokens by day' : 'Cost by day'}>
        {columns.map(({ day, parts, whole, text }) => (
          <li key={day} title={text.join('\n')}>
            <span className="unseen">{text.join(', ')}</span>
            {parts.map((part, index) =>
              part[measure] ? (
                <span
                  key={part.name}
                  className={`series-${index}`}
                  style={{ height: `${(100 * part[measure]) / most}%` }}
                />
              ) : null,
            )}
            {measure === 'cost_usd' && whole.unpriced_calls && <b aria-hidden>?</b>}
          </li>
        ))}
      </ol>
      <div className="toolbar">
        <small>{days[0]}</small>
        {days.length > 1 && <small>{days.at(-1)}</small>}
      </div>
      {series.length > 1 && (
        <ul className="legend" aria-label="Legend">
          {series.map(({ name }, index) => (
            <li key={name}>
              <span className={`series-${index}`} /> {name}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
