import { messageOf, type ServiceName } from '@convoke/contracts';
import { Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Log } from './connection';
import type { Keys } from './keys';
import type { TurnRef } from './records';

const QUEUE = 'turns';
/** Jobs with no priority go first, in order. So a run's first few turns pass the later ones of any larger run. */
const RANKS_IN_PRIORITY = 8;
/** These matter only when a process dies between taking a job and claiming its lease. */
const JOB_LOCK_MS = 5000;
const STALLED_CHECK_MS = 3000;
/** The name of a job that only wakes a worker. */
const NUDGE = 'nudge';

/**
 * The one file that talks to BullMQ. A job says only "this actor is due": it can be lost or doubled
 * without harm, because the lease decides who works and the sweeper rings again.
 */
export class Doorbell {
  private readonly queues = new Map<ServiceName, Queue<TurnRef>>();

  constructor(
    private readonly redis: Redis,
    private readonly keys: Keys,
    private readonly log: Log,
  ) {}

  /** One job for each wake-up: ringing again for the same `dueAt` adds nothing while the first job waits. False if it failed. */
  async ring(turn: TurnRef, dueAt: string, rank = 0): Promise<boolean> {
    const jobId = `${turn.run}_${turn.actor}_${dueAt}`;
    try {
      await this.queueOf(turn.service).add('turn', turn, {
        jobId,
        priority: Math.floor(rank / RANKS_IN_PRIORITY),
        removeOnComplete: true,
        removeOnFail: true,
      });
      return true;
    } catch (error) {
      this.log.warn(
        { run_id: turn.run, cause: messageOf(error) },
        'Could not queue a turn; the sweeper will',
      );
      return false;
    }
  }

  answer(
    service: ServiceName,
    connection: Redis,
    concurrency: number,
    take: (turn: TurnRef) => Promise<void>,
  ): Worker {
    const worker = new Worker<TurnRef>(
      QUEUE,
      async (job) => void (job.name === NUDGE || (await take(job.data))),
      {
        connection,
        prefix: this.keys.queue(service),
        concurrency,
        lockDuration: JOB_LOCK_MS,
        stalledInterval: STALLED_CHECK_MS,
        runRetryDelay: 500,
      },
    );
    return worker.on('error', this.report);
  }

  /** A new job wakes one idle worker. One that was stopping has not taken the job, and passes the call on. */
  async nudge(service: ServiceName): Promise<void> {
    const queue = this.queueOf(service) as Queue;
    if ((await queue.getJobCountByTypes('waiting', 'prioritized')) > 0)
      await queue.add(NUDGE, {}, { removeOnComplete: true, removeOnFail: true });
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.queues.values()].map((queue) => queue.close()));
  }

  private queueOf(service: ServiceName): Queue<TurnRef> {
    let queue = this.queues.get(service);
    if (!queue) {
      const options = {
        connection: this.redis,
        prefix: this.keys.queue(service),
        streams: { events: { maxLen: 10 } },
      };
      queue = new Queue<TurnRef>(QUEUE, options).on('error', this.report);
      this.queues.set(service, queue);
    }
    return queue;
  }

  private readonly report = (error: Error) =>
    this.log.debug({ cause: messageOf(error) }, 'The turn queue failed');
}
