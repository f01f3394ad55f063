import { isAbsolute } from 'node:path';
import { Bus } from '@convoke/bus';
import {
  KEPT_SECRET,
  Problem,
  type AgentSettings,
  type EditOf,
  type FieldError,
  type SettingsPatch,
  type Team,
  type TeamSettings,
} from '@convoke/contracts';
import { unmetTerms } from '@convoke/domain/access';
import {
  applyEdits,
  Draft,
  isMapping,
  settingsOfAgent,
  settingsOfTeam,
  type Definitions,
  type Member,
  type TeamRecord,
} from '@convoke/domain/definitions';
import { Settings } from '@convoke/platform';
import { withoutCredentials } from '@convoke/secrets';
import { assertWithinLimits, movedCredentials, remarksOn, sentenceOf, type Remark } from '@convoke/teams';
import { Injectable } from '@nestjs/common';
import { Teams } from './teams';

type Edit = EditOf<'create_agent' | 'change_agent' | 'create_team' | 'change_team'>;

/** `at` is where its fields stand in the request, if not at the top. */
interface Part {
  edit: Edit;
  at?: string;
}

/** Reads and changes the `settings` of agents and teams, which are checked and sealed as a team file is. */
@Injectable()
export class SettingsEditor {
  constructor(
    private readonly bus: Bus,
    private readonly teams: Teams,
    private readonly settings: Settings,
  ) {}

  /** For an administrator. */
  shownOfAgent = (definitions: Definitions, member: Member): AgentSettings =>
    withoutCredentials(this.sealedOfAgent(definitions, member));
  shownOfTeam = (definitions: Definitions, team: TeamRecord): TeamSettings =>
    withoutCredentials(this.sealedOfTeam(definitions, team));

  /** As `Teams.edit`, for parts that all concern one team. */
  async edit(by: string, action: string, subject: string, ...parts: Part[]) {
    const hasSettings = parts.some(({ edit }) => edit.changes.settings);
    const warnings = hasSettings ? await this.checkAndSeal(parts) : [];
    const definitions = await this.teams.edit(by, action, subject, ...parts.map(({ edit }) => edit));
    return { definitions, warnings };
  }

  /** Tries the edits on a copy, since a sealed value can no longer be checked. Returns the warnings. */
  private async checkAndSeal(parts: Part[]): Promise<string[]> {
    const before = await this.teams.definitions();
    const draft = new Draft(before, {
      isPreset: () => false,
      modelRefFor: () => undefined,
      sealField: ({ value }) => value,
    });
    for (const { edit, at = '' } of parts) {
      assertWithinLimits(edit.changes.settings ?? {});
      try {
        applyEdits(before, draft, [edit]);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        const errors = error.errors.map(({ field, detail }) => ({ field: at + field, detail }));
        throw new Problem(error.kind, error.message, { errors });
      }
    }
    const targets = parts.map((part) => ({ ...part, ...targetOf(draft, part.edit) }));
    const remarks = await this.newRemarks(before, draft, (targets[0] as (typeof targets)[0]).team);
    const faults = remarks
      .filter(({ level }) => level === 'fault')
      .map((remark): FieldError => {
        const fields = targets.flatMap(({ at = '', ...target }) => {
          const path = pathWithin(draft, target, remark.path);
          return path ? `${at}${['settings', ...path].join('.')}` : [];
        });
        return { field: fields[0] ?? '', detail: sentenceOf(remark, fields.length > 0) };
      });
    if (faults.length > 0) {
      const lines = faults.map(({ field, detail }) => (field ? `${field}: ${detail}` : detail));
      throw new Problem('invalid', lines.join('\n'), { errors: faults });
    }
    for (const {
      edit: { changes },
      team,
      agent,
    } of targets) {
      const sealed = agent ? this.sealedOfAgent(draft, { team, agent }) : this.sealedOfTeam(draft, team);
      // These hold no credential, and on the copy they have already lost the members that leave with their rules.
      const { approvals, stages } = changes.settings ?? {};
      changes.settings &&= withValuesOf({ ...sealed, approvals, stages }, changes.settings) as SettingsPatch;
    }
    return remarks.map((remark) => sentenceOf(remark, false));
  }

  /** What was wrong before must not stand in the way of another change. */
  private async newRemarks(before: Definitions, draft: Draft, team: TeamRecord): Promise<Remark[]> {
    const remarksIn = async (definitions: Definitions, composed: Team) => [
      ...(await remarksOn(composed, definitions.all, this.settings.env)),
      ...(await this.remarksOnApprovers(composed)),
    ];
    const stored = before.records.teams.get(team.id);
    const earlier = stored ? await remarksIn(before, structuredClone(before.compose(stored))) : [];
    const edited = draft.compose(team);
    const remarks = [...(await remarksIn(draft, edited)), ...movedCredentials(before.all, edited)];
    const { path } = team.definition.repository ?? {};
    // A file's paths start at its folder, and a request has none.
    if (path && !isAbsolute(path) && path !== stored?.definition.repository?.path)
      remarks.push({
        level: 'fault',
        path: ['repository', 'path'],
        message: 'repository.path must be a full path, such as /srv/app',
      });
    return remarks.filter(({ message }) => !earlier.some((each) => each.message === message));
  }

  /** These only warn, since the humans may be added next, or come with their first single sign-on. */
  private async remarksOnApprovers({ policies, approvals }: Team): Promise<Remark[]> {
    const remarks = [policies, ...approvals].map(async (terms): Promise<Remark[]> => {
      const unmet = await unmetTerms(this.bus, terms);
      const where = 'tool' in terms ? `the rule for ${terms.tool}` : 'the policies';
      const message = `in ${where}, ${unmet}. Runs may wait until that is mended under Humans`;
      return unmet ? [{ level: 'warn', path: [], message }] : [];
    });
    return (await Promise.all(remarks)).flat();
  }

  private sealedOfAgent(definitions: Definitions, { team, agent }: Member): AgentSettings {
    const [definition = agent.definition] = this.teams.sealed({
      ...definitions.compose(team),
      agents: [agent.definition],
    }).agents;
    return settingsOfAgent({ ...agent, definition });
  }

  /** Without the rules and skills that its agents bring. */
  private sealedOfTeam(definitions: Definitions, team: TeamRecord): TeamSettings {
    const { approvals, skills } = team.definition;
    return settingsOfTeam(this.teams.sealed({ ...definitions.compose(team), approvals, skills }));
  }
}

type Target = Pick<Member, 'team'> & Partial<Member>;

function targetOf(draft: Draft, edit: Edit): Target {
  if (edit.edit === 'create_agent') return draft.findStandalone(edit.agent) as Member;
  return edit.edit === 'change_agent' ? draft.agent(edit.agent, edit.team) : { team: draft.team(edit.team) };
}

/** Where a place in the whole team is among the target's settings, if it is. */
function pathWithin(draft: Draft, { team, agent }: Target, path: Remark['path']): Remark['path'] | undefined {
  const [section = '', index, ...rest] = path;
  if (section === 'approvals') {
    const rule = draft.compose(team).approvals[Number(index)];
    const own = (agent ?? team.definition).approvals.findIndex((each) => each === rule);
    return own < 0 ? undefined : [section, own, ...rest];
  }
  if (agent) return section === 'agents' && draft.agentsOf(team)[Number(index)] === agent ? rest : undefined;
  return ['agents', 'mcp_servers', 'channels', 'name'].includes(String(section)) ? undefined : path;
}

/** The same patch, with each value as it is in `settings`. */
function withValuesOf(settings: unknown, patch: unknown): unknown {
  if (patch === null || patch === KEPT_SECRET) return patch;
  if (!isMapping(patch) || !isMapping(settings)) return settings;
  return Object.fromEntries(
    Object.entries(patch).map(([key, value]) => [key, withValuesOf(settings[key], value)]),
  );
}
