import { Problem, type EditOf } from '@convoke/contracts';
import { withProviderCredentials, withServerCredentials } from '@convoke/secrets';
import type { Draft } from '../draft';
import { etagOf, etagOfDefaultModel, refuseStale } from '../etags';
import { keptProvider, keptServer } from '../kept-connections';
import { refuseOtherCase } from '../names';

type Addressed = { team: string; if_match?: string };

function providerToEdit(draft: Draft, edit: Addressed, name: string) {
  const team = draft.team(edit.team);
  const earlier = draft.findProvider(team, name);
  refuseStale(edit.if_match, earlier && etagOf(earlier), `Provider "${name}"`);
  return { team, earlier };
}

function serverToEdit(draft: Draft, edit: Addressed, name: string) {
  const team = draft.team(edit.team);
  const earlier = draft.findServer(team, name);
  refuseStale(edit.if_match, earlier && etagOf(earlier), `MCP server "${name}"`);
  return { team, earlier };
}

export function setDefaultModel(draft: Draft, { model, if_match }: EditOf<'set_default_model'>): void {
  refuseStale(if_match, etagOfDefaultModel(draft), 'The default model');
  draft.manager.definition.models.default_model = model;
  draft.manager.has_chosen_model = true;
}

export function putProvider(draft: Draft, edit: EditOf<'put_provider'>): void {
  const { team, earlier } = providerToEdit(draft, edit, edit.name);
  const kept = keptProvider(edit.provider, earlier?.definition);
  const definition = withProviderCredentials(kept, draft.means.sealField);
  if (earlier) return void (earlier.definition = definition);
  const id = draft.newId();
  draft.records.providers.set(id, { id, version: 0, origin: 'api', name: edit.name, definition });
  team.definition.models.providers.push(id);
}

/** The agents that use it stay as they are, so that a provider can be replaced by another of its name. */
export function deleteProvider(draft: Draft, edit: EditOf<'delete_provider'>): void {
  const { team, earlier } = providerToEdit(draft, edit, edit.name);
  const { name, models } = team.definition;
  if (!earlier) throw new Problem('not_found', `Team "${name}" has no provider "${edit.name}".`);
  models.providers = models.providers.filter((id) => id !== earlier.id);
}

export function putServer(draft: Draft, edit: EditOf<'put_mcp_server'>): void {
  const { team, earlier } = serverToEdit(draft, edit, edit.server.name);
  refuseOtherCase('server', edit.server.name, earlier?.definition);
  const kept = keptServer(edit.server, earlier?.definition);
  const definition = withServerCredentials(kept, draft.means.sealField);
  if (earlier) return void (earlier.definition = definition);
  const id = draft.newId();
  draft.records.servers.set(id, { id, version: 0, origin: 'api', definition });
  team.definition.mcp_servers.push(id);
}

/** Its grants and their rules go with it, so that the next server of its name inherits none. */
export function deleteServer(draft: Draft, edit: EditOf<'delete_mcp_server'>): void {
  const { team: asked, earlier } = serverToEdit(draft, edit, edit.name);
  if (!earlier)
    throw new Problem('not_found', `Team "${asked.definition.name}" has no MCP server "${edit.name}".`);
  const isOther = (tool: string) =>
    !tool.toLowerCase().startsWith(`${earlier.definition.name.toLowerCase()}__`);
  for (const team of draft.teams.filter((each) => draft.serversOf(each).includes(earlier))) {
    const agents = draft.agentsOf(team);
    for (const holder of [team.definition, ...agents]) {
      holder.mcp_servers = holder.mcp_servers.filter((id) =>
        isOther(`${draft.records.servers.get(id)?.definition.name}__`),
      );
      holder.approvals = holder.approvals.filter(({ tool }) => isOther(tool));
    }
    for (const { definition } of agents) definition.allowed_tools = definition.allowed_tools.filter(isOther);
    const { teammates } = team.definition;
    if (teammates) teammates.allowed_tools = teammates.allowed_tools.filter(isOther);
  }
}
