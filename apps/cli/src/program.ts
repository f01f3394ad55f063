import { packageVersion } from '@convoke/host';
import { Command } from 'commander';
import { addApprovals } from './commands/approvals';
import { addAuto } from './commands/auto';
import { addBackup } from './commands/backup';
import { addChannels } from './commands/channels';
import { addChat } from './commands/chat';
import { addDoctor } from './commands/doctor';
import { addEval } from './commands/eval';
import { addMcp } from './commands/mcp';
import { addMemory } from './commands/memory';
import { addModels } from './commands/models';
import { addOnboard } from './commands/onboard';
import { addAudit } from './commands/audit';
import { addPeople } from './commands/people';
import { addReplay } from './commands/replay';
import { addResources } from './commands/resources';
import { addRun } from './commands/run';
import { addRuns } from './commands/runs';
import { addServers } from './commands/servers';
import { addSessions } from './commands/sessions';
import { addSkills } from './commands/skills';
import { addTeams } from './commands/teams';
import { offerWorkdir } from './start/workdir';
import { print } from './terminal/output';

export const program = new Command('convoke')
  .description('A runtime for teams of LLM agents.')
  .version(packageVersion())
  .enablePositionalOptions()
  .showHelpAfterError('(add --help to see the options)')
  .exitOverride();
for (const add of [
  addOnboard,
  addAuto,
  addRun,
  addChat,
  addTeams,
  addModels,
  addRuns,
  addApprovals,
  addResources,
  addSkills,
  addMcp,
  addChannels,
  addSessions,
  addMemory,
  addPeople,
  addAudit,
  addReplay,
  addEval,
  addServers,
  addBackup,
  addDoctor,
])
  add(program);
program
  .command('version')
  .description('print the version')
  .action(() => print(`convoke v${packageVersion()}`));
offerWorkdir(program);
