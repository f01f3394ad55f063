import { durationMs, messageOf, Problem, type Team } from '@convoke/contracts';
import { findSandbox, SANDBOX_EXEC } from '@convoke/host';
import { Secrets, Settings } from '@convoke/platform';
import {
  bubblewrap,
  inspectMachine,
  noIsolation,
  seatbelt,
  type Isolation,
  type RunOptions,
  type SandboxOptions,
} from '@convoke/sandbox';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Folders } from '../folders/folders';
import { credentialsOf } from './sandbox-credentials';

/** A tool that the user installs is found by the sandboxes that start this much later. */
const MACHINE_TTL_MS = 60_000;

/** What all of a team's sandboxes on this machine have in common. */
export type Basis = Pick<SandboxOptions, 'isolation' | 'machine' | 'limits' | 'env'>;

/** The time that a command gets: what it asked for, up to the team's limit. */
export function timeoutOf({ sandbox: { timeout } }: Team, seconds = Infinity): RunOptions['timeout'] {
  return seconds * 1000 < durationMs(timeout)
    ? { ms: seconds * 1000, ending: `Stopped after ${seconds}s (timeout_seconds).` }
    : { ms: durationMs(timeout), ending: `Stopped after ${timeout} (sandbox.timeout).` };
}

/** Knows how this machine isolates commands, and what it shows them. */
@Injectable()
export class Shell {
  private isolation: Promise<Isolation> | undefined;
  private readonly machines = new LRUCache<string, Basis['machine'], string[]>({
    max: 64,
    ttl: MACHINE_TTL_MS,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: mounts }) =>
      inspectMachine(this.settings.env, { mounts, hidden: [this.settings.home] }),
  });

  constructor(
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly folders: Folders,
  ) {}

  /** Throws, saying how to get one, if there is no sandbox and the team has not opted out. */
  async basisFor(team: Team): Promise<Basis> {
    const { sandbox } = team;
    const isolation = sandbox.run_commands_without_sandbox
      ? noIsolation
      : await (this.isolation ??= this.findIsolation());
    return { isolation, limits: sandbox, ...(await this.settingsOf(team)) };
  }

  /** Throws if one of the team's mounts, variables or credentials cannot be had here. */
  async settingsOf(team: Team): Promise<Pick<Basis, 'machine' | 'env'>> {
    const { mounts = [], env = {} } = team.sandbox;
    credentialsOf(team, this.secrets);
    return {
      machine: await this.machines.forceFetch(JSON.stringify(mounts), { context: mounts }),
      env: this.variables('sandbox.env', env),
    };
  }

  /** The values of a team's variables. `place` is where the team file has them. */
  variables(place: string, written: Record<string, string> = {}): Record<string, string> {
    return Object.fromEntries(
      Object.entries(written).map(([name, value]) => [name, this.valueOf(`${place}.${name}`, value)]),
    );
  }

  private valueOf(name: string, value: string): string {
    try {
      return this.secrets.reveal(value);
    } catch (error) {
      throw new Problem('invalid', `${name}: ${messageOf(error)}`);
    }
  }

  private async findIsolation(): Promise<Isolation> {
    const found = await findSandbox(this.settings.env);
    if ('program' in found)
      return found.program === SANDBOX_EXEC ? seatbelt : bubblewrap(found.program, this.folders.fresh());
    this.isolation = undefined;
    throw new Problem('forbidden', `The command was not run, because there is no sandbox: ${found.missing}`);
  }
}
