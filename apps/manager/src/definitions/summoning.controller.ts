import { setTimeout as sleep } from 'node:timers/promises';
import { chargeCaps, worstCharge } from '@convoke/domain/budget';
import { Bus } from '@convoke/bus';
import { clip, messageOf, Problem, SYSTEM, type Agent, type EventOf, type Team } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import {
  Definitions,
  definitionsFor,
  identified,
  readDefinitions,
  writeDefinitions,
} from '@convoke/domain/definitions';
import { agentIn } from '@convoke/domain/runs';
import { askModel, estimateTokens, resolveModel, type ModelSpec } from '@convoke/models';
import { Secrets, Settings } from '@convoke/platform';
import { withModels } from '@convoke/teams';
import { Controller, type OnModuleDestroy } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { auditedChanges } from './audited-changes';

const MAX_FILE_CHARS = 10_000;
const MAX_OUTPUT_TOKENS = 2000;
/** How soon to look again while other calls' reservations fill the team's caps. */
const RESERVATION_WAIT_MS = 500;
const SYSTEM_PROMPT =
  'You are "summoner". You write one short Markdown file that an AI agent will read as its standing instructions. Reply with the file alone.';
const FILES = {
  'SOUL.md': 'how it works: its values, its tone, its habits and what it will not do',
  'IDENTITY.md': 'who it is: its name, its role, what it is expert in and what to ask it for',
};

const tokensIn = (text: string) => estimateTokens({ system: text, messages: [], tools: [] });

/** Has a new agent's own model write its context files from its description. */
@Controller()
export class SummoningController implements OnModuleDestroy {
  private readonly stopping = new AbortController();

  constructor(
    private readonly bus: Bus,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  onModuleDestroy(): void {
    this.stopping.abort();
  }

  @EventPattern('agent.summon_requested')
  async requested(event: EventOf<'agent.summon_requested'>) {
    const { bus } = this;
    const { agent: id, attempt } = event.data;
    // One space's events are handled in order, and a slow model must not hold up every other change of a definition.
    if (event.run === SYSTEM)
      return bus.transact(`agent-${id}`, (change) => void change.emit(event.type, event.data));
    const wantedIn = (definitions: Definitions) =>
      definitions.members.find(
        ({
          agent: {
            id: each,
            definition: { summoning },
          },
        }) => each === id && summoning?.attempt === attempt && !summoning.fault,
      );

    const definitions = await readDefinitions(bus);
    const member = wantedIn(definitions);
    if (!member) return;
    const team = withModels(definitions.compose(member.team), definitions.applied, this.settings.env);
    const written = await this.write(team, member.agent.definition.name).catch((error: unknown) => {
      if (this.stopping.signal.aborted) throw new Problem('unavailable', 'The service is stopping');
      return messageOf(error);
    });

    await bus.transact(SYSTEM, async (change) => {
      const before = await definitionsFor(bus, change);
      const after = new Definitions(structuredClone(before.records));
      const agent = wantedIn(after)?.agent.definition;
      if (!agent) return;
      if (typeof written === 'string') agent.summoning = { attempt, fault: written };
      else
        Object.assign(agent, { summoning: undefined, context_files: { ...agent.context_files, ...written } });
      writeDefinitions(change, before, after);
      audit(
        change,
        agent.name,
        typeof written === 'string' ? 'agent.summon_failed' : 'agent.summoned',
        agent.name,
        {},
        auditedChanges(before, after),
      );
    });
  }

  private async write(team: Team, name: string): Promise<Record<string, string>> {
    const agent = agentIn(team, name);
    const { display_name = name, goal, model = '' } = agent;
    const spec = await resolveModel(model, team.models.providers, this.settings.env);
    const written: Record<string, string> = {};
    for (const [file, subject] of Object.entries(FILES)) {
      const text = `The agent is called "${display_name}", and is described so:\n\n${goal}\n\nWrite its ${file}, in under 200 words, addressed to it as "you". It says ${subject}.`;
      const reply = await this.ask(team, agent, spec, text);
      written[file] = `${clip(/^```\w*\n([^]*)\n```$/.exec(reply)?.[1] ?? reply, MAX_FILE_CHARS)}\n`;
    }
    return written;
  }

  /** No run's budget covers this call, so the agent's and the team's daily and monthly caps do. */
  private async ask(team: Team, agent: Agent, spec: ModelSpec, text: string): Promise<string> {
    const { bus, secrets } = this;
    const { signal } = this.stopping;
    const inputTokens = tokensIn(SYSTEM_PROMPT + text);
    const wanted = Math.min(spec.maxOutputTokens, MAX_OUTPUT_TOKENS);
    const payer = { snapshot: { teams: [team] }, team: await identified(bus, team), agent };
    const charge = () => chargeCaps(bus, payer, { spec, inputTokens, maxOutputTokens: wanted });
    let grant = await charge();
    for (; grant === 'wait'; grant = await charge()) await sleep(RESERVATION_WAIT_MS, undefined, { signal });
    if ('spent' in grant)
      throw new Problem(
        'conflict',
        grant.unpriced ? grant.spent : `${grant.spent}. Raise it, and summon the agent again.`,
      );

    let reply: string | undefined;
    try {
      const capped = { ...spec, maxOutputTokens: grant.maxOutputTokens };
      return (reply = await askModel(capped, { system: SYSTEM_PROMPT, text }, { signal, secrets }));
    } finally {
      await grant.settle?.(reply === undefined ? undefined : worstCharge(spec, inputTokens, tokensIn(reply)));
    }
  }
}
