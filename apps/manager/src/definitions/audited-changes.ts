import type { Changed } from '@convoke/domain/access';
import type { Definitions } from '@convoke/domain/definitions';
import {
  withChannelCredentials,
  withCredentials,
  withProviderCredentials,
  withServerCredentials,
  type Rewrite,
} from '@convoke/secrets';

/** An earlier release stored some credentials as they were written. The audit trail masks whatever looks sealed. */
const asSealed: Rewrite = ({ value, isConfidential }) =>
  isConfidential && !/^(env|sealed):/.test(value) ? `sealed:${value}` : value;

interface Thing {
  kind: string;
  name: string;
  fields: object;
}

/** Each definition by its record's id, with names in place of the ids that it holds. */
function thingsIn(definitions: Definitions): Map<string, Thing> {
  const { providers, servers, channels } = definitions.records;
  const things = new Map<string, Thing>();
  const add = (kind: string, id: string, name: string, fields: object) =>
    things.set(`${kind} ${id}`, { kind, name, fields });
  const serverNames = (ids: string[]) => ids.map((id) => servers.get(id)?.definition.name);

  for (const record of definitions.teams) {
    const team = withCredentials(definitions.compose(record), asSealed);
    add('team', record.id, team.name, {
      ...team,
      id: undefined,
      agents: team.agents.map(({ name }) => name),
      models: { ...team.models, providers: Object.keys(team.models.providers) },
      mcp_servers: serverNames(record.definition.mcp_servers),
      approvals: record.definition.approvals,
      moved_channels: record.moved_channels,
    });
    definitions.agentsOf(record).forEach(({ id, definition, mcp_servers, approvals }, index) =>
      add('agent', id, definition.name, {
        team: team.name,
        ...team.agents[index],
        id: undefined,
        mcp_servers: serverNames(mcp_servers),
        approvals,
      }),
    );
  }
  for (const { id, name, definition } of providers.values())
    add('provider', id, name, withProviderCredentials(definition, asSealed));
  for (const { id, definition } of servers.values())
    add('mcp_server', id, definition.name, withServerCredentials(definition, asSealed));
  for (const [id, channel] of channels)
    add('channel', id, channel.name, withChannelCredentials(channel, asSealed));
  return things;
}

/** Every definition on both sides of an edit. The audit trail keeps those that differ. */
export function auditedChanges(before: Definitions, after: Definitions): Changed[] {
  const [from, to] = [thingsIn(before), thingsIn(after)];
  return [...new Map([...from, ...to])].map(([key, { kind, name }]) => ({
    kind,
    name,
    before: from.get(key)?.fields,
    after: to.get(key)?.fields,
  }));
}
