import { MANAGER_TEAM } from '@convoke/contracts';
import { useAll } from '../api/queries';
import { useSkills, useSystem } from '../api/resources';
import { PROVIDERS } from '../model/known-providers';
import type { Choice } from '../ui/controls/control';
import type { Offer } from './common-controls';

const distinct = (named: { name: string }[]) => [...new Set(named.map(({ name }) => name))];

/** What an agent of this team can be given. Undefined until that is known, so that no control appears under the hand. */
export function useOffer(team: string | null): Offer | undefined {
  const system = useSystem();
  const providers = useAll('GET /v1/providers', 'providers', { limit: 200 });
  const servers = useAll('GET /v1/mcp-servers', 'mcp_servers', { limit: 200 });
  const skills = useSkills();
  if ([system, providers, servers, skills].some(({ isPending }) => isPending)) return undefined;
  const usable = (held: { name: string; team: string }[] = []) =>
    distinct(held.filter((each) => each.team === team || each.team === MANAGER_TEAM));
  const names = new Set([...usable(providers.data), ...Object.keys(PROVIDERS)]);
  return {
    providers: [...names].map((name): Choice => [name, PROVIDERS[name]?.label ?? name]),
    defaultModel: system.data?.model ?? undefined,
    servers: usable(servers.data),
    skills: distinct(skills.data ?? []),
  };
}
