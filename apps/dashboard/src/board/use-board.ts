import type { BoardTask } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { api } from '../api/gateway';
import { eachFrame } from '../api/each-frame';
import { onFeedEvent, type FeedEvent } from '../api/feed';

export const BOARD_RUNS = 100;

export const keyOfTask = ({ run_id, id }: Pick<BoardTask, 'run_id' | 'id'>): string => `${run_id} ${id}`;

/**
 * The tasks of the latest runs, kept current by the feed. They are loaded again whenever the feed connects.
 * What arrives during a load is applied again on top of it, since the load may be the older of the two.
 */
export function useBoard(team: string | undefined) {
  const [data, setData] = useState<BoardTask[]>();
  const [error, setError] = useState<Error | null>(null);
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    let tasks: Map<string, BoardTask> | undefined;
    /** Belongs to the latest load, and is gone once that has ended. */
    let meanwhile: FeedEvent[] | undefined;
    const show = eachFrame(() => tasks && setData([...tasks.values()]));

    const askedOfTeam = new Set<string>();

    /** A team's board has its members' tasks, and those that it has handed to other teams. */
    function belongs(task: BoardTask): boolean {
      if (!team || task.team === team || tasks?.has(keyOfTask(task))) return true;
      return task.parent
        ? tasks?.get(keyOfTask({ ...task, id: task.parent }))?.team === team
        : askedOfTeam.has(task.run_id);
    }

    function apply(event: FeedEvent): void {
      if (event.type === 'task.deleted') tasks?.delete(keyOfTask({ run_id: event.run, id: event.data.task }));
      if (event.type !== 'task.changed') return;
      const task = { ...event.data.task, run_id: event.run };
      if (belongs(task)) tasks?.set(keyOfTask(task), task);
    }

    async function load(): Promise<void> {
      const mine: FeedEvent[] = (meanwhile = []);
      try {
        const { items } = await api.page('GET /v1/tasks', 'tasks', { team, limit: BOARD_RUNS });
        // An overtaken load still fills an empty board. The later one then replaces it.
        if (meanwhile !== mine && (tasks ?? !meanwhile)) return;
        tasks = new Map(items.map((task) => [keyOfTask(task), task]));
        mine.forEach(apply);
        setError(null);
        show();
      } catch (failure) {
        if (meanwhile === mine) setError(failure as Error);
      } finally {
        if (meanwhile === mine) meanwhile = undefined;
      }
    }

    const stop = onFeedEvent((event) => {
      if (event.type === 'ready') return void load();
      if (event.type === 'run.requested' && event.data.team === team) askedOfTeam.add(event.run);
      if (event.type !== 'task.changed' && event.type !== 'task.deleted') return;
      meanwhile?.push(event);
      apply(event);
      show();
    });
    void load();
    return () => {
      stop();
      tasks = meanwhile = undefined;
    };
  }, [team, attempt]);

  return { data, error, refetch: () => setAttempt(attempt + 1) };
}
