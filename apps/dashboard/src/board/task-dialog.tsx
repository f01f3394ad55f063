import { taskHasEnded, type BoardTask, type TaskView } from '@convoke/contracts';
import { Link } from 'wouter';
import { useOne } from '../api/queries';
import { ApprovalCard } from '../approvals/approval-card';
import { forScreen } from '../runs/screen-wording';
import { TaskStatus, useApprovalsOf } from '../runs/waiting-status';
import { Dialog } from '../ui/dialog';
import { when, words } from '../ui/format';
import { Loaded } from '../ui/loaded';
import { Facts } from '../ui/page';
import { path } from '../ui/path';
import { Status } from '../ui/status';
import { Exact, Markdown } from '../ui/text';

const Asked = ({ run, task }: { run: string; task: string }) =>
  useApprovalsOf(run, task).map((approval) => <ApprovalCard key={approval.id} approval={approval} />);

function LiveStatus({ run, task }: { run: string; task: Pick<TaskView, 'id' | 'status'> }) {
  const { data } = useOne('GET /v1/runs/:run', { run }, { enabled: !taskHasEnded(task.status) });
  return <TaskStatus run={data ?? { id: run }} task={task} />;
}

export const TaskDialog = ({
  task: { run_id, id, title },
  close,
}: {
  task: Pick<BoardTask, 'run_id' | 'id' | 'title'>;
  close: () => void;
}) => (
  <Dialog wide title={title} close={close}>
    <Loaded query={useOne('GET /v1/runs/:run/tasks/:task', { run: run_id, task: id })}>
      {(task) => (
        <>
          <Facts
            of={[
              ['Status', <LiveStatus run={run_id} task={task} />],
              ['Agent', task.assigned_to ?? 'Unassigned'],
              ['Attempts', task.attempts],
              ['Created', when(task.created_at)],
              ['Depends on', task.dependencies.join(', ')],
              ['Run', <Link href={path`/runs/${run_id}`}>Open the run</Link>],
            ]}
          />
          {task.reason && <p className="notice warn">{forScreen(task.reason)}</p>}
          <Asked run={run_id} task={id} />
          {task.description && task.description !== title && (
            <>
              <h3>Description</h3>
              <Markdown text={task.description} />
            </>
          )}
          <h3>Output</h3>
          {task.result ? (
            <Markdown text={task.result} />
          ) : (
            <p className="muted">Nothing has been submitted.</p>
          )}
          {task.files.length > 0 && (
            <>
              <h3>Files</h3>
              <Exact text={task.files.join('\n')} />
            </>
          )}
          {task.evidence.length > 0 && <h3>Evidence</h3>}
          {task.evidence.map(({ attempt, kind, passed, detail }, index) => (
            <div key={index} className="stack">
              <p>
                <Status of={passed ? 'passed' : 'failed'} /> {words(kind)}, attempt {attempt}
              </p>
              <Exact text={detail} />
            </div>
          ))}
        </>
      )}
    </Loaded>
  </Dialog>
);
