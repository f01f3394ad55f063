import { hasEnded, taskHasEnded, type RunEvent, type RunView } from '@convoke/contracts';
import { useLayoutEffect, useMemo, useRef, useState } from 'react';
import { plural } from '../ui/format';
import { visible } from '../ui/invisible';
import { Card } from '../ui/page';
import { Status } from '../ui/status';
import { terminalText } from '../ui/terminal-text';
import { workIn, type AgentWork, type CommandRun } from './agent-work';
import { useLiveOutput } from './use-live-output';
import { TaskStatus } from './waiting-status';

/** A run can have thousands of tasks. */
const AGENTS_AT_ONCE = 6;
const COMMANDS_SHOWN = 4;
const NEAR_END_PX = 24;

/** It keeps to its end, unless the reader has scrolled up. */
function Output({ text }: { text: string }) {
  const ref = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(
    () => void (atEnd.current && ref.current?.scrollTo({ top: ref.current.scrollHeight })),
    [text],
  );
  return (
    <pre
      ref={ref}
      className="exact output"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX)
      }
    >
      {visible(terminalText(text))}
    </pre>
  );
}

interface CommandProps {
  run: string;
  actor: string;
  of: CommandRun;
  /** Its agent is still at work. */
  isLive: boolean;
  isLatest: boolean;
}

function Command({
  run,
  actor,
  of: { callId, command, inBackground, status, output },
  isLive,
  isLatest,
}: CommandProps) {
  const [chosen, choose] = useState<boolean>();
  const running = isLive && status === 'running';
  const text = useLiveOutput(run, actor, callId, running || inBackground) || output;
  const isOpen = chosen ?? (isLive && isLatest);
  const shown = status === 'running' && !isLive ? 'cancelled' : status;
  return (
    <li className="command">
      <button className="bare" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <code className={isOpen ? 'grow' : 'grow clip'}>{visible(command)}</code>
        <Status
          of={shown}
          label={shown === 'ok' ? (inBackground ? 'In the background' : 'Done') : undefined}
        />
      </button>
      {isOpen && (text ? <Output text={text} /> : <small>{running ? 'No output yet.' : 'No output.'}</small>)}
    </li>
  );
}

function Work({
  run,
  work: { actor, agent, task: id, todos, commands },
  isLive,
}: {
  run: RunView;
  work: AgentWork;
  isLive: boolean;
}) {
  const [showsAll, showAll] = useState(false);
  const task = run.tasks.find((each) => each.id === id);
  const shown = showsAll ? commands : commands.slice(-COMMANDS_SHOWN);
  return (
    <div className="work" role="group" aria-label={`Work of ${agent}`}>
      <div className="row">
        <strong>{agent}</strong>
        <span className="clip grow muted">{task?.title}</span>
        {task && <TaskStatus run={run} task={task} />}
      </div>
      {todos.length > 0 && (
        <ul className="todos" aria-label="Todo list">
          {todos.map(({ text, status }, index) => (
            <li key={index}>
              <Status of={status} />
              <span>{text}</span>
            </li>
          ))}
        </ul>
      )}
      {shown.length < commands.length && (
        <button className="bare earlier" onClick={() => showAll(true)}>
          Show {plural(commands.length - shown.length, 'earlier command')}
        </button>
      )}
      {shown.length > 0 && (
        <ul aria-label="Commands">
          {shown.map((each) => (
            <Command
              key={each.id}
              run={run.id}
              actor={actor}
              of={each}
              isLive={isLive}
              isLatest={each === shown.at(-1)}
            />
          ))}
        </ul>
      )}
    </div>
  );
}

/** Each agent's todo list and commands, with their output as it comes. With `atWork`, only of those who have not finished. */
export function Activity({ run, events, atWork }: { run: RunView; events: RunEvent[]; atWork?: boolean }) {
  const [most, setMost] = useState(AGENTS_AT_ONCE);
  const work = useMemo(() => workIn(events), [events]);
  const ended = new Set(
    run.tasks.flatMap(({ id, status }) => (taskHasEnded(status) || status === 'blocked' ? id : [])),
  );
  const isLive = ({ task }: AgentWork) => !hasEnded(run.status) && !(task && ended.has(task));
  const all = work.filter(
    (each) => each.todos.length + each.commands.length > 0 && (!atWork || isLive(each)),
  );
  if (all.length === 0) return null;
  const latest = new Set(
    all.toSorted((a, b) => Number(isLive(b)) - Number(isLive(a)) || b.changedAt - a.changedAt).slice(0, most),
  );
  return (
    <Card title="Todo lists and commands">
      {all.map(
        (each) => latest.has(each) && <Work key={each.actor} run={run} work={each} isLive={isLive(each)} />,
      )}
      {all.length > most && (
        <button className="more" onClick={() => setMost(most + 4 * AGENTS_AT_ONCE)}>
          Show more agents
        </button>
      )}
    </Card>
  );
}
