import type { AgentProcess, AgentProcesses, AgentStart, ToolContext } from '@convoke/agent';
import { Bus } from '@convoke/bus';
import { durationMs, presetOf, Problem, type Acp } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { Secrets, Settings, Tracing } from '@convoke/platform';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Shell } from '../commands/shell';
import { TaskSandboxes } from '../commands/task-sandboxes';
import type { ProcessParts } from './acp-process';
import { ActivityLog } from './activity-log';

const HOLD_MS = 30 * 60_000;
/** Each takes some hundred MB. */
const MAX_HELD = 16;

/** This runner's outside agents. */
@Injectable()
export class OutsideAgents implements AgentProcesses {
  private readonly all = new Map<string, AgentProcess>();
  /** Those that wait, frozen. One that is closed meanwhile is started again when its wait is over. */
  private readonly held = new LRUCache<string, AgentProcess>({
    max: MAX_HELD,
    ttl: HOLD_MS,
    ttlAutopurge: true,
    disposeAfter: (process, _, why) => void ((why === 'evict' || why === 'expire') && process.close()),
  });

  constructor(
    private readonly bus: Bus,
    private readonly shell: Shell,
    private readonly sandboxes: TaskSandboxes,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
    private readonly tracing: Tracing,
  ) {}

  find(id: string): AgentProcess | undefined {
    return this.all.get(id);
  }

  async start(context: ToolContext, options: AgentStart): Promise<AgentProcess> {
    const { isolation } = await this.shell.basisFor(context.team);
    if (!isolation.contained)
      throw new Problem(
        'forbidden',
        'An outside agent runs only in the Linux sandbox, and this runner has none.',
      );
    const log = new ActivityLog(this.bus, this.secrets, context);
    const say = (text: string) => log.add('acp.progress', { text });
    const [{ AcpProcess }, program] = await Promise.all([
      import('./acp-process'),
      this.programOf(context, options, say),
    ]);
    if (context.actor.acp) say('Its process has ended. A new one is told what was done.');
    const process: AgentProcess & { start(context: ToolContext): Promise<void> } = new AcpProcess({
      ...options,
      ...program,
      log,
      tracing: this.tracing,
      redact: context.redact,
      hasRules: context.team.approvals.length > 0,
      sandbox: this.sandboxes.of(context),
      onState: (state) => {
        if (state === 'held') this.held.set(process.id, process);
        else this.held.delete(process.id);
        if (state === 'closed') this.all.delete(process.id);
      },
    });
    await process.start(context);
    this.all.set(process.id, process);
    return process;
  }

  private async programOf(
    { agent, team, signal }: ToolContext,
    { spec }: AgentStart,
    say: (progress: string) => void,
  ): Promise<Pick<ProcessParts, 'mounts' | 'launch'>> {
    const acp = agent.acp as Acp;
    const preset = presetOf(acp);
    if (preset) {
      const [{ installPreset }, { launchOf }] = await Promise.all([
        import('./presets/install'),
        import('./presets/launch'),
      ]);
      const folder = await installPreset(preset, this.settings.env, say, signal);
      const runsCommands = matchesTool(agent.allowed_tools, 'run_command');
      const terms = { folder, spec, runsCommands, commandTimeoutMs: durationMs(team.sandbox.timeout) };
      return {
        mounts: [{ path: folder, at: folder }],
        launch: (place) => launchOf(preset, { ...terms, ...place }),
      };
    }
    if (typeof acp === 'string')
      return { mounts: [], launch: () => ({ command: 'sh', args: ['-c', acp], env: {} }) };
    const env = this.shell.variables('acp.env', acp.env);
    return { mounts: [], launch: () => ({ ...acp, env }) };
  }
}
