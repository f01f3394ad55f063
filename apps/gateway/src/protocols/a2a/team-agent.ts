import {
  AgentCard,
  TaskState,
  type CancelTaskRequest,
  type GetTaskRequest,
  type ListTasksRequest,
  type ListTasksResponse,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  type Task,
} from '@a2a-js/sdk';
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from '@a2a-js/sdk/errors';
import type { A2ARequestHandler } from '@a2a-js/sdk/server';
import type { Bus } from '@convoke/bus';
import { hasEnded, oneLine, type Run, type RunView } from '@convoke/contracts';
import { ownsRun } from '@convoke/domain/access';
import { currentId, personId, teamIdOfRun } from '@convoke/domain/definitions';
import { runs } from '@convoke/domain/runs';
import { sha256 } from '@convoke/workspace';
import { RUN_ID } from '../../api/access/access.guard';
import { validated } from '../../api/http/bodies';
import { pageSchema } from '../../api/http/paging';
import { pageOfRuns } from '../../api/lists/pages';
import { isLongStalled, questionOf, type Offer, type Program } from '../program';
import { cardOf } from './card';
import { answerOf, artifactsOf, orderIn, stateOf, statusesOf, statusOf, taskOf } from './tasks';

const REPEAT_WINDOW_MS = 24 * 3_600_000;

export interface Call {
  bus: Bus;
  program: Program;
  team: Offer;
  origin: string;
}

const noPush = () =>
  Promise.reject(
    new PushNotificationNotSupportedError('Convoke calls no caller back. Subscribe to the task, or poll it.'),
  );

/** One team for one caller. A task is a run and a context is a conversation, so nothing is kept here. */
export class TeamAgent implements A2ARequestHandler {
  /** The SDK would turn it into a bare internal error. */
  failure: Error | undefined;

  createTaskPushNotificationConfig = noPush;
  getTaskPushNotificationConfig = noPush;
  listTaskPushNotificationConfigs = noPush;
  deleteTaskPushNotificationConfig = noPush;

  constructor(private readonly call: Call) {}

  getAgentCard(): Promise<AgentCard> {
    return Promise.resolve(AgentCard.fromJSON(cardOf(this.call.team, this.call.origin)));
  }

  getAuthenticatedExtendedAgentCard(): Promise<AgentCard> {
    return Promise.reject(new UnsupportedOperationError('The team has no card but its own.'));
  }

  sendMessage(request: SendMessageRequest): Promise<Task> {
    return this.noting(async () => {
      const { program } = this.call;
      const id = await this.take(request);
      if (!request.configuration?.returnImmediately)
        for await (const sighting of program.follow(id))
          if (sighting.status !== 'running' || isLongStalled(sighting)) break;
      return this.whole(await program.view(id));
    });
  }

  async *sendMessageStream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void, undefined> {
    yield* this.updates(await this.take(request));
  }

  async *resubscribe({ id }: SubscribeToTaskRequest): AsyncGenerator<StreamResponse, void, undefined> {
    if (hasEnded((await this.own(id)).status))
      throw new UnsupportedOperationError(`${id} has ended. Get the task.`);
    yield* this.updates(id);
  }

  getTask({ id }: GetTaskRequest): Promise<Task> {
    return this.noting(async () => this.whole(await this.own(id)));
  }

  cancelTask({ id }: CancelTaskRequest): Promise<Task> {
    return this.noting(async () => {
      const { program } = this.call;
      if (!hasEnded((await this.own(id)).status)) {
        await program.cancel(id);
        for await (const _ of program.follow(id));
      }
      const view = await program.view(id);
      if (view.status !== 'cancelled')
        throw new TaskNotCancelableError(`${id} has already ended as ${view.status}.`);
      return taskOf(view);
    });
  }

  listTasks({
    contextId,
    status,
    pageSize,
    pageToken,
    statusTimestampAfter,
    includeArtifacts,
  }: ListTasksRequest): Promise<ListTasksResponse> {
    return this.noting(async () => {
      const { bus, program, team } = this.call;
      const page = validated(pageSchema, { limit: pageSize, cursor: pageToken || undefined });
      const filter = {
        team: team.name,
        own: true,
        statuses: status ? statusesOf(status) : undefined,
        conversation: contextId ? { name: contextId } : undefined,
      };
      const { items, next_cursor } = await pageOfRuns(bus, program.human, filter, page, async (run) => {
        if (run.standalone) return undefined;
        if (run.ended_at && Date.parse(run.ended_at) < Date.parse(statusTimestampAfter ?? ''))
          return undefined;
        const view = await program.view(run.id);
        return !status || stateOf(view) === status ? view : undefined;
      });
      // A page holds answers but no files, or it would have no bound.
      const tasks = items.map((view) => ({
        ...taskOf(view),
        artifacts: includeArtifacts ? answerOf(view) : [],
      }));
      return { tasks, nextPageToken: next_cursor ?? '', pageSize: page.limit, totalSize: tasks.length };
    });
  }

  /** Starts a run, steers one or answers its question. A repeated `messageId` does nothing more. */
  private async take({ message, configuration }: SendMessageRequest): Promise<string> {
    const { bus, program, team } = this.call;
    if (!message?.messageId) throw new RequestMalformedError('Send a message, with a messageId.');
    if (configuration?.taskPushNotificationConfig) return noPush();
    const order = { team: team.name, ...orderIn(message) };
    const key = sha256(JSON.stringify(['a2a', personId(program.human), team.name, message.messageId]));
    if (!message.taskId) return program.ask({ ...order, conversation: message.contextId || undefined }, key);

    const view = await this.own(message.taskId);
    if (message.contextId && message.contextId !== view.conversation)
      throw new RequestMalformedError(`${view.id} belongs to another context.`);
    // A repeat must not answer the next question, nor be refused because the first has let the run end.
    const { ended, question } = await bus.transact(
      `request-${key}`,
      () => ({ ended: hasEnded(view.status), question: questionOf(view)?.id }),
      { operation: { id: key, rememberMs: REPEAT_WINDOW_MS } },
    );
    if (ended)
      throw new UnsupportedOperationError(`${view.id} has ended. Send the message with its contextId alone.`);
    if (!question) return program.ask({ ...order, conversation: view.conversation }, key);
    if (order.attachments.length > 0)
      throw new RequestMalformedError('The answer to a question takes only text.');
    await program.answer(view.id, question, order.task);
    return view.id;
  }

  /** The task, and then its changes until it ends or asks. The stream stays open while a human decides. */
  private async *updates(id: string): AsyncGenerator<StreamResponse, void, undefined> {
    const { program } = this.call;
    const first = await program.view(id);
    const about = { taskId: id, contextId: first.conversation, metadata: undefined };
    const update = (status: Task['status']): StreamResponse => ({
      payload: { $case: 'statusUpdate', value: { ...about, status } },
    });
    yield { payload: { $case: 'task', value: await this.whole(first) } };
    if (hasEnded(first.status) || questionOf(first)) return;

    let shown = stateOf(first);
    for await (const sighting of program.follow(id)) {
      for (const line of sighting.progress)
        yield update(statusOf(first, (shown = TaskState.TASK_STATE_WORKING), line, new Date().toISOString()));
      if (stateOf(sighting) === shown) continue;
      const view = await program.view(id);
      const task = await this.whole(view);
      for (const artifact of task.artifacts)
        yield {
          payload: { $case: 'artifactUpdate', value: { ...about, artifact, append: false, lastChunk: true } },
        };
      yield update(task.status);
      shown = stateOf(view);
      if (hasEnded(view.status) || questionOf(view)) return;
    }
  }

  private async whole(view: RunView): Promise<Task> {
    return { ...taskOf(view), artifacts: await artifactsOf(this.call.program, view, this.call.origin) };
  }

  private async owns(run: Run | undefined): Promise<boolean> {
    const { bus, program, team } = this.call;
    if (!run || run.standalone || !ownsRun(program.human, run)) return false;
    return teamIdOfRun(run) === (await currentId(bus, team.name));
  }

  private async own(id: string): Promise<RunView> {
    const { bus, program } = this.call;
    if (RUN_ID.test(id) && (await this.owns(await bus.read.get(runs(id))))) return program.view(id);
    throw new TaskNotFoundError(`You have no task "${oneLine(id, 80)}" with this team.`);
  }

  private noting<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error: Error) => Promise.reject((this.failure = error)));
  }
}
