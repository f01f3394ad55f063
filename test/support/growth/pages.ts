import type { Bus } from '@convoke/bus';
import type { Principal, Run } from '@convoke/contracts';
import { runIndexMember, runs } from '@convoke/domain/runs';
import pMap from 'p-map';
import type { Client } from '../client';
import type { Installation } from './conversation';
import { copyRun, makeOriginal, teamNamed, type Differences, type Original } from './copied-runs';

/** The oldest runs are the only ones of their team, their owner and their statuses. */
const RARE = 5;
const START_MS = Date.UTC(2026, 0);

export const PAGE_TEAMS = [teamNamed('busy'), teamNamed('quiet'), teamNamed('open', { visibility: 'team' })];

export interface Cost {
  items: number;
  ms: number;
  commands: number;
  bytes: number;
}

/** The median time, and the least of each count, since the services' own heartbeats are counted too. */
export function typicalOf(tries: Cost[]): Cost {
  const sorted = (key: keyof Cost) => tries.map((cost) => cost[key]).sort((a, b) => a - b);
  const least = (key: keyof Cost) => sorted(key)[0] as number;
  return {
    items: least('items'),
    ms: sorted('ms')[tries.length >> 1] as number,
    commands: least('commands'),
    bytes: least('bytes'),
  };
}

/** An installation's runs, which can be made more, and what pages of them cost. */
export class Population {
  private readonly all: Run[] = [];

  private constructor(
    private readonly bus: Bus,
    private readonly original: Original,
    private readonly callers: Record<'admin' | 'regular' | 'newcomer' | 'colleague', Client>,
    private readonly owners: Record<'regular' | 'newcomer', Principal>,
  ) {}

  static async start({ api, bus }: Installation): Promise<Population> {
    const regular = await api.human('regular');
    const newcomer = await api.human('newcomer', { role: 'operator', reach: { teams: ['quiet'] } });
    const colleague = await api.human('colleague', { role: 'viewer' });
    const original = await makeOriginal({ api: regular, bus }, 'busy');
    const owners = { regular: original.run.requester, newcomer: await newcomer.get<Principal>('/v1/me') };
    return new Population(bus, original, { admin: api, regular, newcomer, colleague }, owners);
  }

  /** One run in ten waits for an approval, one is of the open team, one is archived, and a conversation has four. */
  async growTo(size: number): Promise<void> {
    const { bus, all } = this;
    const firsts = Array.from({ length: (size - all.length) / 4 }, (_, index) => all.length + 4 * index);
    const conversation = async (first: number) => {
      for (let n = first; n < first + 4; n++) {
        const run = (all[n] = await copyRun(bus, this.original, this.differences(n)));
        if (n % 10 === 9) await bus.archives.archive(run.id);
      }
    };
    await pMap(firsts, conversation, { concurrency: 32 });
    if (!(await bus.read.get(runs(all[size - 1]?.id ?? '')))) throw new Error(`${size} is no multiple of 4`);
  }

  private differences(n: number): Differences {
    const created_at = new Date(START_MS + n * 1000).toISOString();
    if (n < RARE)
      return {
        run: { created_at, team: 'quiet', requester: this.owners.newcomer, status: 'failed' },
        tasks: [{ status: 'failed' }],
        approvals: [{ status: 'rejected', decisions: [] }],
      };
    if (n < 2 * RARE) return { run: { created_at, status: 'running' }, tasks: [], approvals: [] };
    const run = { created_at, conversation_key: `conversation-${String(n >> 2).padStart(32, '0')}` };
    if (n % 10 === 0)
      return {
        run: { ...run, status: 'running' },
        tasks: [{ status: 'in_progress' }],
        approvals: [{ status: 'pending', decisions: [], decided_at: null }],
      };
    return { run: { ...run, team: n % 10 === 1 ? 'open' : 'busy' }, tasks: [{}], approvals: [{}] };
  }

  /** By the caller and the path. Each page is as full at every size, from 20 times `limit` up. */
  async measure(limit: number, tries: number): Promise<Map<string, Cost>> {
    const middle = runIndexMember(this.all[this.all.length / 2] as Run);
    const deep = Buffer.from(middle).toString('base64url');
    const pages: [keyof Population['callers'], string[]][] = [
      ['admin', ['runs', 'runs?cursor=…', 'runs?status=running', 'runs?status=failed', 'runs?status=paused']],
      ['admin', ['runs?status=waiting_approval', 'runs?team=quiet', 'runs?team=busy&status=running']],
      [
        'admin',
        [
          'tasks',
          'tasks?cursor=…',
          'tasks?status=failed',
          'tasks?team=quiet',
          'tasks?team=busy&status=failed',
        ],
      ],
      ['admin', ['conversations', 'conversations?all=true', 'approvals', 'approvals?status=rejected']],
      ['regular', ['runs', 'runs?status=running', 'conversations', 'approvals?status=pending']],
      ['newcomer', ['runs', 'tasks', 'conversations', 'approvals', 'approvals?status=pending']],
      ['colleague', ['runs', 'runs?status=failed', 'tasks']],
    ];
    const costs = new Map<string, Cost>();
    for (const [caller, paths] of pages)
      for (const path of paths) {
        const url = `/v1/${path.replace('…', deep)}${path.includes('?') ? '&' : '?'}limit=${limit}`;
        costs.set(`${caller}: ${path}`, await this.costOf(this.callers[caller], url, tries));
      }
    return costs;
  }

  private async costOf(caller: Client, url: string, tries: number): Promise<Cost> {
    const counts = async () => {
      const info = await this.bus.redis.info('stats');
      const count = (name: string) => Number(new RegExp(`${name}:(\\d+)`).exec(info)?.[1]);
      return {
        commands: count('total_commands_processed'),
        bytes: count('total_net_output_bytes') - info.length,
      };
    };
    const all: Cost[] = [];
    while (all.length < tries) {
      const before = await counts();
      const startMs = performance.now();
      const [items = []] = Object.values(await caller.get<Record<string, unknown[]>>(url));
      const ms = performance.now() - startMs;
      const after = await counts();
      all.push({
        items: items.length,
        ms,
        commands: after.commands - before.commands,
        bytes: after.bytes - before.bytes,
      });
    }
    return typicalOf(all);
  }
}
