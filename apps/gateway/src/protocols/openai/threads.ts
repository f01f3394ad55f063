import { Bus, randomId } from '@convoke/bus';
import { hasEnded, leadOf, Problem, type RunView } from '@convoke/contracts';
import { approvals } from '@convoke/domain/approvals';
import { latestRuns } from '@convoke/domain/conversations';
import { appliedTeams, currentId, personId, teamIdOfRun } from '@convoke/domain/definitions';
import { runs } from '@convoke/domain/runs';
import { sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { questionOf, type Program } from '../program';
import { orderOf, type Said } from './request';

const THREAD_MS = 30 * 86_400_000;
const ATTEMPT_MS = 86_400_000;

export interface Chat {
  team: string;
  said: Said[];
}

export interface Attempt {
  idempotencyKey: string | undefined;
  /** The client says that it has sent this request before. */
  retry: boolean;
}

/** Where a chat's latest reply left off. */
interface Thread {
  run: string;
  conversation: string;
  /** The reply was this question, so the next message answers it. */
  question: string | null;
}

/** What a request does. It is fixed before anything is done, so that a repeat does the same. */
interface Plan {
  key: string;
  thread: Thread | null;
}

/**
 * The protocol has no conversations: a client sends the whole chat each time. One that ends in a reply of ours goes on in
 * that reply's conversation, with its files. Any other, such as an edited one, starts afresh.
 */
@Injectable()
export class Threads {
  constructor(private readonly bus: Bus) {}

  /** Returns the run that is to answer the chat's last message. */
  async submit(program: Program, chat: Chat, attempt: Attempt): Promise<string> {
    const { key, thread } = await this.plan(program, chat, attempt);
    const order = orderOf(chat.said, thread !== null);
    if (!thread?.question)
      return program.ask(
        { ...(await this.addresseeOf(chat.team)), conversation: thread?.conversation, ...order },
        key,
      );
    if (order.attachments.length > 0)
      throw new Problem('invalid', 'The answer to a question takes only text.');
    await program.answer(thread.run, thread.question, (chat.said.at(-1) as Said).text);
    return thread.run;
  }

  async remember(program: Program, { team, said }: Chat, reply: string, view: RunView): Promise<void> {
    const thread: Thread = {
      run: view.id,
      conversation: view.conversation,
      question: questionOf(view)?.id ?? null,
    };
    const whole = [...said, { role: 'assistant', text: reply.trim(), files: [] }];
    await this.bus.redis.set(
      this.keyOf('thread', program, team, whole),
      JSON.stringify(thread),
      'PX',
      THREAD_MS,
    );
  }

  private async plan(program: Program, chat: Chat, { idempotencyKey, retry }: Attempt): Promise<Plan> {
    const { redis } = this.bus;
    const key = this.keyOf('attempt', program, chat.team, idempotencyKey ?? chat.said);
    const fresh: Plan = { key: idempotencyKey ?? randomId(), thread: await this.threadOf(program, chat) };
    const json = JSON.stringify(fresh);
    if (!idempotencyKey && !retry) return (await redis.set(key, json, 'PX', ATTEMPT_MS), fresh);
    return JSON.parse((await redis.set(key, json, 'PX', ATTEMPT_MS, 'NX', 'GET')) ?? json) as Plan;
  }

  /** Null if the conversation has moved on since that reply: the caller has gone back, and must not see what came after. */
  private async addresseeOf(model: string): Promise<{ team?: string; agent?: string }> {
    const agent = /^(?:agent|goclaw):(.+)/i.exec(model)?.[1];
    if (!agent) return { team: model };
    const teams = await appliedTeams(this.bus);
    const [led, ...others] = teams.filter((team) => leadOf(team).name.toLowerCase() === agent.toLowerCase());
    return led && others.length === 0 ? { team: led.name } : { agent };
  }

  private async threadOf(program: Program, { team, said }: Chat): Promise<Thread | null> {
    const { read, redis } = this.bus;
    const json = await redis.get(this.keyOf('thread', program, team, said.slice(0, -1)));
    const thread = json ? (JSON.parse(json) as Thread) : undefined;
    const run = thread && (await read.get(runs(thread.run)));
    if (!run || (await read.get(latestRuns(run.conversation_key))) !== run.id) return null;
    if (teamIdOfRun(run) !== (await currentId(this.bus, run.team))) return null;
    const asked = thread.question && (await read.get(approvals(run.id, thread.question)));
    return asked && asked.status === 'pending' && !hasEnded(run.status)
      ? thread
      : { ...thread, question: null };
  }

  private keyOf(kind: string, { human }: Program, team: string, subject: unknown): string {
    return this.bus.keys.records(
      `chat-${kind}-1-${sha256(JSON.stringify([personId(human), team.toLowerCase(), subject]))}`,
    );
  }
}
