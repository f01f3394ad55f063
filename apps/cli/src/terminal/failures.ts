import { spelledOut, type RunView, type TaskView } from '@convoke/contracts';
import { brief, plain } from './output';

/** Every line is marked, so that none can pose as Convoke's own. */
export const quotedLines = (text: string): string =>
  spelledOut(plain(text))
    .trimEnd()
    .split('\n')
    .map((line) => `  │ ${line}`)
    .join('\n');

export const headingOf = ({ id, status, assigned_to, title }: TaskView): string =>
  `${id} ${status} (${assigned_to ?? 'unassigned'}): ${brief(title, 70)}`;

/** Why each task failed or is blocked, with nothing cut, unless the run's own reason says it all. */
export const failuresOf = ({ tasks, reason: own }: RunView): string[] =>
  tasks.flatMap((task) =>
    (task.status === 'failed' || task.status === 'blocked') && task.reason && !own?.includes(task.reason)
      ? `${headingOf(task)}\n${quotedLines(task.reason)}`
      : [],
  );
