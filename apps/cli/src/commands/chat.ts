import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline';
import { Problem, shellWord, type Team } from '@convoke/contracts';
import type { Commands } from '@convoke/teams';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { withCommandOptions } from '../projects/proposals';
import { addressOf, TERMINAL, withAddressOptions, type AddressOptions } from '../runs/addressing';
import { ChatSession } from '../runs/chat-session';
import { ChatWork, holdsInputs } from '../runs/chat-work';
import { ConversationFile } from '../runs/conversation-file';
import { refuseFileAsOut, withDestinationOptions, type Destination } from '../runs/download';
import { interruption } from '../runs/follow';
import {
  readInputs,
  realPathOf,
  refuseOddInputs,
  withInputOptions,
  type InputOptions,
  type Inputs,
} from '../runs/inputs';
import { consentOption, SetupConsent } from '../runs/setup-consent';
import { prepareAddress } from '../runs/team-choice';
import { addressOrDefault } from '../teams/team-files';
import { EXIT, say } from '../terminal/output';

type Options = AddressOptions &
  InputOptions &
  Commands &
  Partial<Destination> & { conversation?: string; allowSetupNetwork?: boolean };

export function addChat(program: Command): void {
  const chatting = withAddressOptions(program.command('chat').description('talk with the Manager or a team'));
  withDestinationOptions(withCommandOptions(withInputOptions(chatting)))
    .addOption(consentOption())
    .option('--conversation <name>', 'go on with an earlier conversation')
    .action(chat);
}

/** None, if the conversation has these folders already. */
async function inputsOf(api: Api, options: Options, file: ConversationFile, team?: Team): Promise<Inputs> {
  const { sent } = file.read();
  const repo = options.repo ?? team?.repository?.path;
  const isSame = (given?: string, earlier?: string) => !given || realPathOf(given) === earlier;
  const isThere = sent && isSame(repo, sent.repo) && isSame(options.files, sent.files);
  if (!isThere || !(await holdsInputs(api, sent.run))) return readInputs(options, team);
  const folder = repo ?? options.files;
  if (folder) say(`This conversation goes on from its earlier work, so ${folder} is not sent again.`);
  return {};
}

async function chat(options: Options): Promise<void> {
  const conversation = options.conversation ?? `chat-${randomBytes(3).toString('hex')}`;
  const hasWork = (options.repo ?? options.files) !== undefined;
  const given = await (hasWork ? addressOrDefault : addressOf)(options);
  refuseOddInputs(options, given.definition);
  if (options.out) refuseFileAsOut(options.out);
  const interrupted = interruption();
  const typed = Boolean(process.stdin.isTTY);
  await Api.use(async (api) => {
    const file = ConversationFile.of(api.home, conversation, given);
    const inputs = await inputsOf(api, options, file, given.definition);
    const address = {
      ...(await prepareAddress(api, given, inputs, options, file)),
      conversation,
      ...(!options.conversation && { memory_of: TERMINAL }),
    };
    const input = createInterface({
      input: process.stdin,
      output: typed ? process.stderr : undefined,
      signal: interrupted.signal,
    });
    input.on('SIGINT', () => interrupted.abort());
    const show = (write: () => void) => {
      if (typed) process.stderr.write('\r\x1b[K');
      write();
      if (typed && !interrupted.signal.aborted) input.prompt(true);
    };
    const work = new ChatWork(api, inputs, { ...options, hasTeamFile: given.definition !== undefined }, file);
    const consent = options.allowSetupNetwork ? new SetupConsent(api) : undefined;
    const session = new ChatSession(api, address, work, consent, interrupted.signal, show);
    show(() => say(`Conversation ${conversation}. Type /help for commands.`));
    for await (const line of input) {
      if (line.trim() === '/quit') break;
      await session.take(line.trim()).catch((error: unknown) => {
        if (!(error instanceof Problem)) throw error;
        say(error.message);
        if (!typed) process.exitCode = EXIT.badInput;
      });
      // Piped lines were written before any answer, so each waits for the last to be dealt with.
      if (!typed) await session.settled();
      show(() => {});
    }
    interrupted.abort();
    if (await session.leave()) process.exitCode = EXIT.waiting;
    say(`To go on later, add: --conversation ${shellWord(conversation)}`);
  });
}
