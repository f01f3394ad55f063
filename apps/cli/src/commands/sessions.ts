import { Problem, type ChatView } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { limitOption } from '../terminal/options';
import { brief, CONVOKE, print, printJson, say, table } from '../terminal/output';

const RUNS_SHOWN = 5;

type Options = { channel: string; target: string; json?: boolean };

export function addSessions(program: Command): void {
  const sessions = program.command('sessions').description('the chats that people have had with teams');
  sessions
    .command('list')
    .description('chats, the latest first')
    .option('--channel <channel>', "a channel's name, or a kind such as telegram")
    .addOption(limitOption().default(20))
    .option('--json', 'print JSON')
    .action(list);
  const command = (name: string, description: string) =>
    sessions
      .command(name)
      .description(description)
      .requiredOption('--channel <channel>', "a channel's name, or a kind such as telegram")
      .requiredOption('--target <chat>', "the platform's id of the chat")
      .option('--json', 'print JSON');
  command('show', "a chat's profile, and each person's latest requests and answers").action(show);
  command('reset', "cancel a chat's runs, forget its profile, and have everyone in it start afresh").action(
    reset,
  );
}

async function list({ channel = '', limit, json }: Partial<Options> & { limit: number }): Promise<void> {
  const chats = await Api.use((api) => api.list('GET /v1/chats', 'chats', { channel }, { max: limit }));
  if (json) return printJson(chats);
  if (chats.length === 0) return say('There are no such chats.');
  print(
    table([
      ['CHANNEL', 'TARGET', 'THREAD', 'PROFILE', 'PEOPLE', 'USED'],
      ...chats.map(({ channel: name, target, thread, profile, conversations, used_at }) => [
        name,
        brief(target),
        brief(thread ?? ''),
        profile ?? '',
        brief(conversations.map(({ human }) => human).join(', '), 60),
        used_at.slice(0, 19),
      ]),
    ]),
  );
}

/** A chat and its threads. */
async function chatsOf(api: Api, { channel, target }: Options): Promise<ChatView[]> {
  const chats = await api.list('GET /v1/chats', 'chats', { channel, target });
  if (chats.length === 0)
    throw new Problem(
      'not_found',
      `There is no chat ${target} on ${channel}. See them with \`${CONVOKE} sessions list\`.`,
    );
  return chats;
}

async function show(options: Options): Promise<void> {
  const chats = await Api.use(async (api) => {
    const withRuns = async (conversation: ChatView['conversations'][number]) => ({
      ...conversation,
      runs: await api.list(
        'GET /v1/conversations/:id/runs',
        'runs',
        { id: conversation.id, limit: RUNS_SHOWN },
        { max: RUNS_SHOWN },
      ),
    });
    return Promise.all(
      (await chatsOf(api, options)).map(async (chat) => ({
        ...chat,
        conversations: await Promise.all(chat.conversations.map(withRuns)),
      })),
    );
  });
  if (options.json) return printJson(chats);
  for (const { channel, target, thread, profile, conversations } of chats) {
    print(
      `${channel} ${target}${thread ? `, thread ${thread}` : ''}${profile ? `, profile ${profile}` : ''}`,
    );
    for (const { human, runs } of conversations)
      for (const { id, status, task, answer } of runs.toReversed())
        print(
          `\n${id} ${status}\n  ${human}: ${brief(task, 300)}${answer === null ? '' : `\n  answer: ${brief(answer, 300)}`}`,
        );
  }
}

async function reset(options: Options): Promise<void> {
  const chats = await Api.use(async (api) =>
    Promise.all(
      (await chatsOf(api, options)).map(({ id }) => api.call('POST /v1/chats/:chat/reset', { chat: id })),
    ),
  );
  return options.json ? printJson(chats) : print(`Chat ${options.target} starts afresh.`);
}
