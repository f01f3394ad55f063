import type { RunEvent } from '@convoke/contracts';
import { Flag, Sparkles, Wrench } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Dialog } from '../ui/dialog';
import { Options } from '../ui/form';
import { duration, firstLine, plural, timeOfDay } from '../ui/format';
import { Card, Facts } from '../ui/page';
import { Status } from '../ui/status';
import { Arguments, Exact } from '../ui/text';
import { VirtualList } from '../ui/virtual-list';
import { stepsOf, type Step } from './steps';

const ROW_PX = 36;
const ICONS = { model: Sparkles, tool: Wrench, note: Flag };

const took = ({ at, endedAt }: Step) => endedAt && duration(Date.parse(endedAt) - Date.parse(at));
const gistOf = (step: Step) =>
  firstLine(
    Object.values(step.arguments ?? {}).find((value) => typeof value === 'string') ?? step.text ?? '',
  );

function Row({ step, open }: { step: Step; open: () => void }) {
  const Icon = ICONS[step.kind];
  return (
    <button className={`bare step ${step.kind}`} onClick={open}>
      <small className="at">{timeOfDay(step.at)}</small>
      <Icon />
      <strong className="clip who">{step.who}</strong>
      <span className="clip grow">
        <span className="what">{step.what}</span> <span className="muted">{gistOf(step)}</span>
      </span>
      {step.status && step.status !== 'ok' && <Status of={step.status} />}
      <small className="took">{took(step)}</small>
    </button>
  );
}

export function Timeline({ events, live }: { events: RunEvent[]; live: boolean }) {
  const all = useMemo(() => stepsOf(events), [events]);
  const [kind, setKind] = useState('');
  const [who, setWho] = useState('');
  const [openedId, open] = useState<string>();
  const steps = all.filter((step) => (!kind || step.kind === kind) && (!who || step.who === who));
  const opened = openedId === undefined ? undefined : all.find(({ id }) => id === openedId);
  return (
    <Card
      title="Timeline"
      actions={
        <>
          <small>{plural(events.length, 'event')}</small>
          <select aria-label="Whose steps" value={who} onChange={({ target }) => setWho(target.value)}>
            <Options
              of={[
                ['', 'Everyone'],
                ...[...new Set(all.map((step) => step.who))].map((name) => [name, name] as const),
              ]}
            />
          </select>
          <select aria-label="Kind of step" value={kind} onChange={({ target }) => setKind(target.value)}>
            <Options
              of={[
                ['', 'All steps'],
                ['model', 'Model calls'],
                ['tool', 'Tool calls'],
                ['note', 'Other'],
              ]}
            />
          </select>
        </>
      }
    >
      <div className="timeline">
        <VirtualList label="Steps" items={steps} rowPx={ROW_PX} keyOf={({ id }) => id} followsEnd={live}>
          {(step) => <Row step={step} open={() => open(step.id)} />}
        </VirtualList>
      </div>
      {opened && (
        <Dialog wide title={`${opened.who}: ${opened.what}`} close={() => open(undefined)}>
          <Facts
            of={[
              ['Outcome', opened.status && <Status of={opened.status} />],
              ['Began', timeOfDay(opened.at)],
              ['Took', took(opened)],
            ]}
          />
          {opened.arguments && <Arguments of={opened.arguments} />}
          {opened.text && opened.kind === 'tool' && <h3>Result</h3>}
          {opened.text && <Exact text={opened.text} />}
        </Dialog>
      )}
    </Card>
  );
}
