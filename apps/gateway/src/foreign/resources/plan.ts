import { ADMIN, humanSchema, Problem, type Channel, type Human, type Reach } from '@convoke/contracts';
import { bindingOf } from '../../chat/core/channels/channels';
import { validated } from '../../api/http/bodies';
import { Organisation } from '../../api/teams/organisation';

/** What a set of documents comes to, before any of it is stored. */
export class Plan {
  readonly warnings: string[] = [];
  /** By name. An undefined `after` is deleted. */
  readonly humans = new Map<string, { before?: Human; after?: Human }>();
  readonly bindings = new Map<string, { before: Channel; after: Channel }>();

  /** The address that the documents so far gave each MCP server, by team and name. */
  readonly addresses = new Map<string, string>();

  constructor(
    readonly organisation: Organisation,
    readonly deleting: boolean,
    private readonly knownHumans: Human[],
    private readonly channels: (Channel & { from_team_file: boolean })[],
  ) {}

  warn(warning: string): void {
    this.warnings.push(warning);
  }

  putHuman(name: string, reach: Reach): void {
    const before = this.human(name);
    if (name.toLowerCase() === ADMIN.name || (before?.role === 'admin' && reach !== 'everything'))
      throw new Problem('conflict', `${name} is an administrator, and reaches everything.`);
    this.humans.set(name, { before, after: validated(humanSchema, { name, ...before, reach }) });
  }

  removeHuman(name: string): void {
    const before = this.human(name);
    if (!before) throw new Problem('not_found', `There is no human called "${name}".`);
    this.humans.set(name, { before });
  }

  /** `match` is a channel's name, or a kind for all channels of that kind. Without `agent`, they go back to the Manager. */
  bind(match: string, agent: string | undefined): void {
    const matching = this.channels.filter(
      ({ name, kind, from_team_file }) =>
        !from_team_file && [name.toLowerCase(), kind].includes(match.toLowerCase()),
    );
    if (matching.length === 0)
      throw new Problem(
        'not_found',
        `There is no channel "${match}" to bind. Add it first, in the dashboard or with PUT /v1/channels/NAME.`,
      );
    for (const { from_team_file, ...before } of matching)
      this.bindings.set(before.name, {
        before,
        after: { ...before, ...bindingOf({ agent }, this.organisation.all) },
      });
  }

  private human(name: string): Human | undefined {
    const found = this.knownHumans.find((each) => each.name.toLowerCase() === name.toLowerCase());
    return found && { name: found.name, role: found.role, reach: found.reach, identities: found.identities };
  }
}
