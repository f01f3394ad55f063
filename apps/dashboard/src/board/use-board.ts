import type { BoardTask } from '@convoke/contracts';
import { useEffect, useState } from 'react';
import { getPage, withQuery } from '../api/client';
import { eachFrame } from '../api/each-frame';
import { onNews, type News } from '../api/feed';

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
    let meanwhile: News[] | undefined;
    const show = eachFrame(() => tasks && setData([...tasks.values()]));

    const askedOfTeam = new Set<string>();

    /** A team's board has its members' tasks, and those that it has handed to other teams. */
    function belongs(task: BoardTask): boolean {
      if (!team || task.team === team || tasks?.has(keyOfTask(task))) return true;
      return task.parent
        ? tasks?.get(keyOfTask({ ...task, id: task.parent }))?.team === team
        : askedOfTeam.has(task.run_id);
    }

    function apply(news: News): void {
      if (news.type === 'task.deleted') tasks?.delete(keyOfTask({ run_id: news.run, id: news.data.task }));
      if (news.type !== 'task.changed') return;
      const task = { ...news.data.task, run_id: news.run };
      if (belongs(task)) tasks?.set(keyOfTask(task), task);
    }

    async function load(): Promise<void> {
      const mine: News[] = (meanwhile = []);
      try {
        const { items } = await getPage<BoardTask>(
          withQuery('/v1/tasks', { team, limit: BOARD_RUNS }),
          'tasks',
        );
        if (meanwhile !== mine) return;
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

    const stop = onNews((news) => {
      if (news.type === 'ready') return void load();
      if (news.type === 'run.requested' && news.data.team === team) askedOfTeam.add(news.run);
      if (news.type !== 'task.changed' && news.type !== 'task.deleted') return;
      meanwhile?.push(news);
      apply(news);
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
