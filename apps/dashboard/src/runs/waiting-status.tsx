import {
  hasRole,
  isTrouble,
  listOf,
  taskHasEnded,
  type Approval,
  type Principal,
  type RunView,
  type TaskView,
} from '@convoke/contracts';
import { useMe, usePendingApprovals } from '../api/resources';
import { Status } from '../ui/status';

const MAX_NAMES = 2;

const isSame = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
const hasApproved = ({ decisions }: Approval, name: string) => decisions.some(({ by }) => isSame(by, name));

/** Whoever is shown an approval reaches its agent. */
const isMine = (approval: Approval, me: Principal) =>
  hasRole(me, 'operator') &&
  !hasApproved(approval, me.name) &&
  (approval.terms.approvers.length === 0 || approval.terms.approvers.some((name) => isSame(name, me.name)));

/** A task's actors are named after it. */
const worksOn = (actor: string | undefined, task: string) => Boolean(actor?.startsWith(`${task}.`));

/** The approvals and questions that a run waits for, or one of its tasks. */
export const useApprovalsOf = (run: string, task?: string): Approval[] =>
  (usePendingApprovals().data ?? []).filter(
    ({ run_id, actor, auto }) => run_id === run && !auto && (!task || worksOn(actor, task)),
  );

function WaitingFor({ asked }: { asked: Approval[] }) {
  const me = useMe();
  const named = asked.flatMap((each) => each.terms.approvers.filter((name) => !hasApproved(each, name)));
  const anyone = me && hasRole(me, 'operator') ? 'another operator' : 'an operator';
  const who =
    me && asked.some((each) => isMine(each, me)) ? 'you' : listOf([...new Set(named)], MAX_NAMES) || anyone;
  return <Status of="waiting_approval" label={`Waiting for ${who}`} />;
}

interface TaskProps {
  /** As much of it as is at hand. */
  run: Pick<RunView, 'id'> & Partial<Pick<RunView, 'status' | 'waiting_on'>>;
  task: Pick<TaskView, 'id' | 'status'>;
}

export function TaskStatus({ run, task: { id, status } }: TaskProps) {
  const asked = useApprovalsOf(run.id, id);
  if (taskHasEnded(status)) return <Status of={status} />;
  if (asked.length > 0) return <WaitingFor asked={asked} />;
  if (status === 'in_progress' && run.status === 'paused') return <Status of="paused" />;
  const isHeldUp = run.waiting_on?.some(({ kind, actor }) =>
    kind === 'storage' ? status === 'in_progress' : worksOn(actor, id),
  );
  return isHeldUp ? <Status of="paused" label="Waiting" /> : <Status of={status} />;
}

export function RunStatus({ run: { id, status, waiting_on } }: { run: RunView }) {
  const asked = useApprovalsOf(id);
  if (status === 'waiting_approval' && asked.length > 0) return <WaitingFor asked={asked} />;
  return status === 'running' && waiting_on.some(isTrouble) ? (
    <Status of="paused" label="Waiting" />
  ) : (
    <Status of={status} />
  );
}
