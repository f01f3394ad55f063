import { needsAttention } from '@convoke/contracts';
import { forScreen } from '../runs/screen-wording';
import { plural } from '../ui/format';
import { labelOf } from './checks';
import type { Health } from './use-health';

const MAX_LISTED = 8;

export function Summary({ report, isCurrent, fault }: Health) {
  if (fault)
    return (
      <div className="notice bad verdict" role="alert">
        <strong>Health cannot be checked</strong>
        <p>{fault}</p>
      </div>
    );
  if (!report) return <p className="loading">Loading…</p>;
  if (!isCurrent)
    return (
      <div className="notice warn verdict" role="status">
        <strong>Waiting for a new report</strong>
      </div>
    );
  const problems = report.checks
    .filter(needsAttention)
    .sort((a, b) => Number(b.state === 'failing') - Number(a.state === 'failing'));
  const tone = { ok: 'good', warning: 'warn', failing: 'bad' }[report.state];
  return (
    <div className={`notice ${tone} verdict`}>
      <strong role="status">
        {problems.length === 0
          ? 'Everything is working'
          : `${plural(problems.length, 'thing')} ${problems.length === 1 ? 'needs' : 'need'} attention`}
      </strong>
      {problems.length > 0 && (
        <ul aria-label="What needs attention">
          {problems.slice(0, MAX_LISTED).map((check) => (
            <li key={labelOf(check)}>
              <b>{labelOf(check)}:</b> {forScreen(check.detail)}
            </li>
          ))}
          {problems.length > MAX_LISTED && <li>The rest are below.</li>}
        </ul>
      )}
    </div>
  );
}
