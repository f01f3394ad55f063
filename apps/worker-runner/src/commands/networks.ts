import { Bus, recordKind } from '@convoke/bus';
import { Problem, type Network, type Run, type Team } from '@convoke/contracts';
import type { Actor } from '@convoke/domain/actors';
import { Secrets, Settings } from '@convoke/platform';
import { Egress, type Isolation, type Refusal } from '@convoke/sandbox';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { OwnServers } from './own-servers';
import { credentialsOf } from './sandbox-credentials';

const MAX_NOTICES_PER_TASK = 20;

/** By task: the hosts whose refusal the human has been told of. */
const refusedHosts = recordKind('refused-hosts', {
  owner: 'worker-runner',
  schema: () => z.array(z.string()),
});

interface Grantee {
  run: Run;
  team: Team;
  network: Network;
  actor?: Pick<Actor, 'agent' | 'task'>;
  isSetup?: boolean;
}

/** Gives each sandbox the network that it was granted, and tells the human what it is refused. */
@Injectable()
export class Networks {
  constructor(
    private readonly bus: Bus,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly own: OwnServers,
  ) {}

  /** Undefined for a sandbox that reaches nothing, or that shares the machine's network. */
  egressFor(grantee: Grantee, isolation: Isolation): Egress | undefined {
    const { team, network } = grantee;
    requireEnforceable(team, network, isolation);
    const credentials = credentialsOf(team, this.secrets);
    if (!isolation.contained || (!network && credentials.length === 0)) return undefined;
    const told = new Set<string>();
    return new Egress({
      network,
      credentials,
      denied: () => this.own.list(),
      env: this.settings.env,
      onRefusal: (refusal) => {
        if (told.has(refusal.target) || told.size >= MAX_NOTICES_PER_TASK) return;
        told.add(refusal.target);
        this.tell(grantee, refusal).catch(() => told.delete(refusal.target));
      },
    });
  }

  private tell({ run, actor, isSetup }: Grantee, refusal: Refusal): Promise<void> {
    const task = actor?.task ?? null;
    const target = this.secrets.redact(refusal.target);
    const who = isSetup ? "the team's setup" : (actor?.agent ?? 'a check');
    const advice = refusal.canBeListed
      ? ` To allow it, list it under ${isSetup ? 'sandbox.setup_network' : "the agent's network"}.`
      : '';
    const text = this.secrets.redact(`Network, for ${who}: ${refusal.message}${advice}`);
    return this.bus.transact(run.id, async (change) => {
      const ref = refusedHosts(run.id, task ?? actor?.agent ?? 'run');
      const told = (await change.get(ref)) ?? [];
      if (told.includes(target) || told.length >= MAX_NOTICES_PER_TASK) return;
      change.put(ref, [...told, target]);
      change.emit('run.notice', { task, text });
    });
  }
}

/** Without a network of its own, nothing makes a command use the proxy. */
export function requireEnforceable({ sandbox }: Team, network: Network, { contained }: Isolation): void {
  const wanted = Array.isArray(network)
    ? 'a list of hosts'
    : sandbox.credentials?.length && 'sandbox.credentials';
  if (contained || !wanted) return;
  const where = sandbox.run_commands_without_sandbox ? 'with run_commands_without_sandbox' : 'on macOS';
  throw new Problem(
    'forbidden',
    `The command was not run, because ${wanted} cannot be enforced ${where}: that takes bubblewrap, on Linux.`,
  );
}
