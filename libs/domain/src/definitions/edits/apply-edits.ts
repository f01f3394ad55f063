import { MANAGER_TEAM, Problem, type Binding, type DefinitionEdit, type EditOf } from '@convoke/contracts';
import { raiseCap, storedCapsOf } from '../../budget/spent-cap';
import type { Definitions } from '../definitions';
import type { Draft } from '../draft';
import { isSameName } from '../names';
import {
  changeAgent,
  createAgent,
  deleteAgent,
  describeAgent,
  summonAgent,
  writeContextFile,
} from './agents';
import { bindChannels, deleteChannel, endLapsedMoves, putChannel } from './channels';
import { deleteProvider, deleteServer, putProvider, putServer, setDefaultModel } from './connections';
import { applyTeam } from './team-file';
import { addMember, changeTeam, createTeam, deleteTeam, describeTeam, removeMember, setLink } from './teams';

type Rule<Name extends DefinitionEdit['edit']> = (draft: Draft, edit: EditOf<Name>) => void;

const RULES: { [Name in DefinitionEdit['edit']]: Rule<Name> } = {
  apply_team: applyTeam,
  create_team: createTeam,
  change_team: changeTeam,
  describe_team: describeTeam,
  add_member: addMember,
  remove_member: removeMember,
  delete_team: deleteTeam,
  create_agent: createAgent,
  change_agent: changeAgent,
  describe_agent: describeAgent,
  summon_agent: summonAgent,
  delete_agent: deleteAgent,
  write_context_file: writeContextFile,
  set_link: setLink,
  raise_cap: (draft, { cap }) => raiseCap(storedCapsOf(draft, cap), cap),
  set_default_model: setDefaultModel,
  put_provider: putProvider,
  delete_provider: deleteProvider,
  put_mcp_server: putServer,
  delete_mcp_server: deleteServer,
  put_channel: putChannel,
  delete_channel: deleteChannel,
  bind_channels: bindChannels,
};

/** Makes each edit in turn on a draft of `before`, and then takes away what hung on the things that are gone. */
export function applyEdits(before: Definitions, draft: Draft, edits: DefinitionEdit[]): void {
  for (const edit of edits) {
    try {
      (RULES[edit.edit] as Rule<DefinitionEdit['edit']>)(draft, structuredClone(edit));
    } catch (error) {
      if (!(error instanceof Problem) || !edit.source) throw error;
      throw new Problem(error.kind, `${edit.source}: ${error.message}`);
    }
  }
  draft.dropUnused();

  const { agents, channels } = draft.records;
  const goneWorkers = before.members.filter(
    ({ team, agent }) => !agents.has(agent.id) && (team === before.manager || agent.definition.id),
  );
  const isGone = ({ team = '', agent = '' }: Binding) =>
    draft.deletedTeams.some((name) => name !== MANAGER_TEAM && isSameName(name, team)) ||
    goneWorkers.some((gone) => isSameName(gone.agent.definition.name, agent));
  for (const [id, channel] of channels) if (isGone(channel)) channels.delete(id);
  endLapsedMoves(draft, isGone);
}
