#!/usr/bin/env node
// The bundler does not keep the order of side effects across chunks, and Nest needs this before any of its own.
import 'reflect-metadata';
import { Problem, PROBLEM_STATUS } from '@convoke/contracts';
import { packageVersion } from '@convoke/host';
import { Command, CommanderError } from 'commander';
import { addApprovals } from './commands/approvals';
import { addChannels } from './commands/channels';
import { addChat } from './commands/chat';
import { addDoctor } from './commands/doctor';
import { addMemory } from './commands/memory';
import { addPeople } from './commands/people';
import { addResources } from './commands/resources';
import { addRun } from './commands/run';
import { addRuns } from './commands/runs';
import { addServers } from './commands/servers';
import { addSkills } from './commands/skills';
import { EXIT, printJson, say } from './terminal/output';

const program = new Command('convoke')
  .description('A runtime for teams of LLM agents.')
  .version(packageVersion())
  .enablePositionalOptions()
  .showHelpAfterError('(add --help to see the options)')
  .exitOverride();
for (const add of [
  addRun,
  addChat,
  addRuns,
  addApprovals,
  addResources,
  addSkills,
  addChannels,
  addMemory,
  addPeople,
  addServers,
  addDoctor,
])
  add(program);

// A reader such as `head` may leave early.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Problem || error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT.badInput;
  if (error instanceof Problem) say(error.message);
  if (process.exitCode && process.argv.includes('--json')) {
    const kind = error instanceof Problem ? error.kind : 'invalid';
    printJson({ type: 'about:blank', title: kind, status: PROBLEM_STATUS[kind], detail: error.message });
  }
}
