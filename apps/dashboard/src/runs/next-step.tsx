import { isTrouble, type RunView } from '@convoke/contracts';
import { Play } from 'lucide-react';
import { useCan } from '../api/resources';
import { Advice, Resume } from './advice/advice';
import { Setback } from './advice/setback';
import { SpentBudget } from './advice/spent-budget';
import { Trouble } from './advice/trouble';

type Wait = RunView['waiting_on'][number];

const MAX_TROUBLES = 5;

function byTrouble(waits: Wait[]): [key: string, waits: [Wait, ...Wait[]]][] {
  const groups = new Map<string, [Wait, ...Wait[]]>();
  for (const wait of waits) {
    const key = JSON.stringify([wait.kind, wait.source]);
    groups.set(key, [...(groups.get(key) ?? []), wait] as [Wait, ...Wait[]]);
  }
  return [...groups].slice(0, MAX_TROUBLES);
}

function Paused({ run }: { run: RunView }) {
  const operator = useCan('operator');
  const cap = run.waiting_on.find((wait) => wait.cap)?.cap;
  if (cap) return <SpentBudget run={run} cap={cap} />;
  return (
    <Advice
      tone="waiting"
      title="The run is paused"
      cause={run.reason}
      actions={
        <Resume run={run} primary>
          <Play /> Resume
        </Resume>
      }
    >
      <p>Nothing new starts until {operator ? 'you resume' : 'an operator resumes'} it.</p>
    </Advice>
  );
}

/** Why a run has failed or waits, what to do, and the button that does it. Approvals have cards of their own. */
export const NextStep = ({ run }: { run: RunView }) => (
  <>
    {run.status === 'paused' && <Paused run={run} />}
    {byTrouble(run.waiting_on.filter(isTrouble)).map(([key, waits]) => (
      <Trouble key={key} run={run} waits={waits} />
    ))}
    {run.cause && <Setback run={run} cause={run.cause} />}
  </>
);
