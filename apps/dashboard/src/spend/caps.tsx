import { dollars, type CapUse } from '@convoke/contracts';
import { count } from '../ui/format';
import { Card } from '../ui/page';
import { teamName } from './groups';

const NEARLY_SPENT = 0.8;

function Cap({ team, agent, period, cap, limit, used }: CapUse) {
  const owner = agent ? `${agent} (${teamName(team)})` : teamName(team);
  const share = used / limit;
  const amounts =
    cap === 'max_tokens'
      ? `${count(used)} of ${count(limit)} tokens`
      : `${dollars(used)} of ${dollars(limit)}`;
  const text = `${amounts} ${period === 'daily' ? 'today' : 'this month'}`;
  return (
    <li>
      <span className="clip">
        <strong>{owner}</strong> <span className="muted">{period} cap</span>
      </span>
      <span className="muted">{text}</span>
      <span
        className={`bar ${share >= 1 ? 'bad' : share >= NEARLY_SPENT ? 'warn' : ''}`}
        role="meter"
        aria-label={`The ${period} cap of ${owner}`}
        aria-valuenow={Math.round(100 * Math.min(1, share))}
        aria-valuetext={text}
      >
        <span style={{ width: `${100 * Math.min(1, share)}%` }} />
      </span>
    </li>
  );
}

export const Caps = ({ caps }: { caps: CapUse[] }) => (
  <Card title="Caps">
    <ul className="bars caps">
      {caps.map((each) => (
        <Cap key={`${each.team} ${each.agent} ${each.period} ${each.cap}`} {...each} />
      ))}
    </ul>
    <small>
      A cap counts calls on the day they are made, from when it was set. A run pauses once its next call may
      not fit.
    </small>
  </Card>
);
