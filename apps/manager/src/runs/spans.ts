import type { Bus } from '@convoke/bus';
import { ATTRIBUTES, type Tracing } from '@convoke/platform';
import { actors } from '@convoke/domain/actors';
import { tasks } from '@convoke/domain/board';
import { actorSpanId, delegationSpanId, runs, traceparentOf } from '@convoke/domain/runs';

/** Exports the spans that outlive any process: one for each actor, and one for each delegation. */
export async function exportLongSpans(bus: Bus, tracing: Tracing, id: string): Promise<void> {
  const [run, allActors, allTasks] = await Promise.all([
    bus.read.get(runs(id)),
    bus.read.all(actors, id),
    bus.read.all(tasks, id),
  ]);
  if (!run?.ended_at) return;
  const endOfRun = Date.parse(run.ended_at);
  const common = { [ATTRIBUTES.runId]: id, [ATTRIBUTES.conversationId]: run.conversation_key };
  const assignedAt = new Map(
    allTasks.flatMap(({ assignments }) => assignments.map(({ actor, at }) => [actor, at] as const)),
  );

  // What had ended before a retry was exported then.
  const sinceMs = run.retried ? Date.parse(run.retried.at) : 0;

  for (const task of allTasks) {
    if (task.ended_at && Date.parse(task.ended_at) < sinceMs) continue;
    tracing.record({
      name: `delegate ${task.assigned_to ?? 'nobody'}`,
      kind: 'internal',
      id: delegationSpanId(run, task.id),
      parent: traceparentOf(run, actorSpanId(run, task.delegator.id)),
      startMs: Date.parse(task.created_at),
      endMs: task.ended_at ? Date.parse(task.ended_at) : endOfRun,
      error: task.status === 'failed' || task.status === 'blocked' ? task.status : undefined,
      attributes: { ...common, [ATTRIBUTES.taskId]: task.id },
    });
  }
  for (const actor of allActors) {
    if (actor.stepped_at < sinceMs) continue;
    tracing.record({
      name: `invoke_agent ${actor.agent}`,
      kind: 'internal',
      id: actorSpanId(run, actor.id),
      parent: actor.task ? traceparentOf(run, delegationSpanId(run, actor.task)) : traceparentOf(run),
      startMs: Date.parse(assignedAt.get(actor.id) ?? run.created_at),
      endMs: actor.task ? actor.stepped_at : endOfRun,
      error: actor.gave_up ? 'gave_up' : undefined,
      attributes: {
        ...common,
        [ATTRIBUTES.operation]: 'invoke_agent',
        [ATTRIBUTES.agentName]: actor.agent,
        [ATTRIBUTES.agentId]: `${actor.team}/${actor.agent}`,
      },
    });
  }
  await tracing.flush();
}
