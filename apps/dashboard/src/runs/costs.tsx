import { isPaidReply, type RunEvent } from '@convoke/contracts';
import { useMemo } from 'react';
import { Bars, totalsOf } from '../ui/bars';
import { tokensOf } from '../ui/format';
import { Card } from '../ui/page';

/** What a run's model calls have cost so far, by agent and by model. */
export function Costs({ events }: { events: RunEvent[] }) {
  const totals = useMemo(() => {
    const calls = events.filter(isPaidReply).map(({ data }) => data);
    return (['agent', 'model'] as const).map((by) => ({
      by,
      shares: totalsOf(
        calls.map((call) => ({ name: call[by], tokens: tokensOf(call.usage), cost_usd: call.cost_usd })),
      ),
    }));
  }, [events]);
  return totals.map(({ by, shares }) => (
    <Card key={by} title={`Cost by ${by}`}>
      {shares.length > 0 ? <Bars shares={shares} /> : <p className="muted">No model has replied yet.</p>}
    </Card>
  ));
}
