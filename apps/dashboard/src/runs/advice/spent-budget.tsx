import {
  dollars,
  durationMs,
  durationSchema,
  MANAGER_TEAM,
  Problem,
  type RaisedCap,
  type RunView,
  type SpentCap,
} from '@convoke/contracts';
import { api } from '../../api/gateway';
import { useCan } from '../../api/resources';
import { Action } from '../../ui/actions';
import { Opener } from '../../ui/dialog';
import { DraftScope } from '../../ui/draft';
import { Form, Input, type Values } from '../../ui/form';
import { plural } from '../../ui/format';
import { Advice } from './advice';

const LIMITS: Record<SpentCap['limit'], { label: string; amount: (value: SpentCap['value']) => string }> = {
  max_tokens: { label: 'Tokens', amount: (value) => plural(Number(value), 'token') },
  max_cost_usd: { label: 'Cost in dollars', amount: (value) => dollars(Number(value)) },
  max_delegations: { label: 'Delegations', amount: (value) => plural(Number(value), 'delegation') },
  max_duration: { label: 'Duration', amount: (value) => `${value} of work` },
};

/** A run that meets a cap again does so at its first step. */
const FIRST_STEP_SECONDS = 3;

const ownerOf = ({ team, agent }: SpentCap) =>
  agent ? `agent ${agent}` : team === MANAGER_TEAM ? 'the Manager' : `team ${team}`;
const sizeOf = (value: SpentCap['value']) => (typeof value === 'string' ? durationMs(value) : value);
const doubled = (value: SpentCap['value']) =>
  String(value).replace(/[\d.]+(e-\d+)?/g, (part) => String(2 * Number(part)));

const titleOf = (cap: SpentCap) =>
  cap.team ? `The ${cap.period} cap of ${ownerOf(cap)} is reached` : "The run's budget is spent";

/** Without a word, a run that pauses again at once would look as if the button did nothing. */
async function resumeUnderCap(run: string): Promise<void> {
  await api.call('POST /v1/runs/:run/resume', { run });
  const after = await api.call('GET /v1/runs/:run', { run, wait: FIRST_STEP_SECONDS }).catch(() => undefined);
  const cap = after?.waiting_on.find((wait) => wait.cap)?.cap;
  if (cap) throw new Error(`${titleOf(cap)}, so the run has paused again.`);
}

function RaiseForm({ run, cap, close }: { run: RunView; cap: SpentCap; close: () => void }) {
  const { team, agent, period, limit } = cap;
  const { label, amount } = LIMITS[limit];
  const isTime = limit === 'max_duration';
  const field = team ? 'cap.value' : `budget.${limit}`;
  function save(values: Values) {
    const value = isTime ? values.text(field) : Number(values.text(field));
    if (isTime && !durationSchema.safeParse(value).success)
      throw new Problem('invalid', 'Enter a time such as 30m or 8h.', { field });
    if (sizeOf(value) <= sizeOf(cap.value))
      throw new Problem('invalid', `Enter more than ${amount(cap.value)}, or the run pauses again.`, {
        field,
      });
    const body = team
      ? { cap: { team, agent, period, limit, value } as RaisedCap }
      : { budget: { [limit]: value } };
    return api.call('POST /v1/runs/:run/resume', { run: run.id, body });
  }
  return (
    <Form submit="Raise and resume" close={close} save={save}>
      <Input
        label={label}
        name={field}
        required
        defaultValue={doubled(cap.value)}
        {...(!isTime && { type: 'number', step: limit === 'max_cost_usd' ? 'any' : 1 })}
        hint={`It is ${amount(cap.value)} now. ${
          team
            ? `The new ${period} cap holds for every run of ${ownerOf(cap)}.`
            : 'The new budget holds for this run alone.'
        }`}
      />
    </Form>
  );
}

/** Offers the one limit that has paused the run. */
export function SpentBudget({ run, cap }: { run: RunView; cap: SpentCap }) {
  const { team, period, limit, value, lifted } = cap;
  const [operator, admin] = [useCan('operator'), useCan('admin')];
  const mayRaise = team ? admin : operator;
  const amount = LIMITS[limit].amount(value);
  const raise = mayRaise
    ? 'Raise it, and the run goes on where it stood.'
    : `${team ? 'An administrator' : 'An operator'} can raise it.`;
  const afresh = period === 'daily' ? 'after midnight UTC' : 'once the month has ended, in UTC';
  return (
    <Advice
      tone="waiting"
      title={titleOf(cap)}
      cause={`Its limit of ${amount} leaves no room for the next step.`}
      actions={
        <>
          {mayRaise && !lifted && (
            <Opener title={team ? `Raise the ${period} cap` : 'Raise the budget'} className="primary">
              {(close) => (
                <DraftScope name={`${run.id} ${limit} ${value}`}>
                  <RaiseForm run={run} cap={cap} close={close} />
                </DraftScope>
              )}
            </Opener>
          )}
          {team && operator && (
            <Action className={lifted ? 'primary' : undefined} act={() => resumeUnderCap(run.id)}>
              Resume
            </Action>
          )}
        </>
      }
    >
      <p>
        {lifted
          ? `The cap has been raised since. ${operator ? 'Resume' : 'An operator can resume'} the run.`
          : `${raise}${team ? ` The run can also be resumed ${afresh}.` : ''}`}
      </p>
    </Advice>
  );
}
