import { BUILTIN_REGISTRY, leadOf, listOf, type Team } from '@convoke/contracts';
import picomatch from 'picomatch';
import { validRange } from 'semver';
import { fault, warn, type Remark } from './remarks';
import { quote, suggest } from './spelling';

/** The rules for what gives agents their tools: skills, MCP servers, the web and a repository. */
export function* checkTools(team: Team): Iterable<Remark> {
  for (const [index, { name, version, source }] of team.skills.entries()) {
    const skill = `skill ${quote(name)}`;
    if (version && version.toLowerCase() !== 'latest' && !validRange(version))
      yield fault(
        ['skills', index, 'version'],
        `the version of ${skill} must be a range such as 1.2.0, ^1.2 or >=0.1.0`,
      );
    if (source?.type === 'local' && !source.path)
      yield fault(['skills', index, 'source'], `${skill} is local, so it needs a path`);
    if (source?.type === 'git' && !source.url)
      yield fault(['skills', index, 'source'], `${skill} comes from git, so it needs a url`);
    if (
      source?.type === 'registry' &&
      source.registry &&
      source.registry !== BUILTIN_REGISTRY &&
      !ADDRESS.test(source.registry)
    )
      yield fault(
        ['skills', index, 'source', 'registry'],
        `the registry of ${skill} must be "${BUILTIN_REGISTRY}" or another Convoke's address`,
      );
  }
  for (const [index, { name, url, command, headers, transport, oauth }] of team.mcp_servers.entries()) {
    const server = `MCP server ${quote(name)}`;
    if (!url === !command) yield fault(['mcp_servers', index], `${server} needs either a url or a command`);
    if (url && !ADDRESS.test(url) && !url.startsWith('${'))
      yield fault(
        ['mcp_servers', index, 'url'],
        `the url of ${server} must start with http://, https:// or env:`,
      );
    for (const [key, value] of Object.entries({ transport, oauth }))
      if (command && value)
        yield fault(['mcp_servers', index, key], `${server} has a command, and ${key} is for one with a url`);
    if (oauth && Object.keys(headers ?? {}).some((header) => header.toLowerCase() === 'authorization'))
      yield warn(
        ['mcp_servers', index, 'oauth'],
        `${server} has an Authorization header, so its oauth is not used while that has a value`,
      );
    if (oauth?.client_secret && !oauth.client_id)
      yield fault(
        ['mcp_servers', index, 'oauth'],
        `${server} has a client_secret, so it needs its client_id`,
      );
  }
  const servers = team.mcp_servers.map(({ name }) => name);
  const strayServer = (pattern: string) => {
    const [, server] = /^([\w-]+?)__/.exec(pattern) ?? [];
    return server &&
      servers.length > 0 &&
      !servers.some((each) => each.toLowerCase() === server.toLowerCase())
      ? `${quote(pattern)} names no MCP server of this team; ${suggest(server, servers)}`
      : undefined;
  };
  for (const [index, { tool }] of team.approvals.entries()) {
    const message = strayServer(tool);
    if (message) yield fault(['approvals', index, 'tool'], message);
  }
  for (const [index, agent] of team.agents.entries()) {
    if (agent.a2a && !ADDRESS.test(agent.a2a.url))
      yield fault(
        ['agents', index, 'a2a', 'url'],
        `the url of ${quote(agent.name)} must start with http://, https:// or env:`,
      );
    if (agent.max_turns && (agent.a2a ?? agent.acp))
      yield fault(
        ['agents', index, 'max_turns'],
        `${quote(agent.name)} takes its turns by itself, so max_turns cannot be enforced; use a budget`,
      );
    if (agent.a2a && (agent.budget?.daily ?? agent.budget?.monthly))
      yield fault(
        ['agents', index, 'budget'],
        `${quote(agent.name)} is remote and pays for its own model, so its budget cannot be enforced; remove it`,
      );
    if (agent.a2a && agent === leadOf(team) && (team.agents.length > 1 || team.teammates))
      yield fault(
        ['agents', index, 'a2a'],
        `${quote(agent.name)} is remote, so it cannot lead. Give another agent the role lead`,
      );
    for (const [rank, pattern] of agent.allowed_tools.entries()) {
      const message =
        pattern === 'web_search' && !team.web.search
          ? 'web_search needs a search engine under web.search'
          : strayServer(pattern);
      if (message) yield warn(['agents', index, 'allowed_tools', rank], message);
    }
  }
  const { search } = team.web;
  if (search?.kind === 'searxng' && !search.base_url)
    yield fault(['web', 'search'], 'SearXNG needs its base_url');
  const { path, url, push } = team.repository ?? {};
  if (path && url) yield fault(['repository'], 'a repository has either a path or a url');
  if (push && !url) yield fault(['repository', 'push'], 'push needs the url to push to');
}

/** Other clients give every server to every agent, so a pasted one that nobody gets is a surprise. */
export function* ungrantedServers({ mcp_servers, agents, teammates }: Team): Iterable<Remark> {
  const grants = [...agents, teammates].flatMap((agent) => agent?.allowed_tools ?? []);
  const isGranted = (name: string) =>
    grants.some(
      (grant) =>
        /__|\*$/.test(grant) && picomatch.isMatch(name, grant.split('__')[0] || '-', { nocase: true }),
    );
  const idle = mcp_servers.map(({ name }) => name).filter((name) => !isGranted(name));
  if (idle.length > 0)
    yield warn(
      ['mcp_servers'],
      `no agent is granted the tools of ${listOf(idle.map(quote), 10)}; give one allowed_tools: ["${idle[0]}__*"], or ["*__*"] for every server`,
    );
}

export const ADDRESS = /^(https?:\/\/|env:|sealed:).|^\(kept\)$/i;
