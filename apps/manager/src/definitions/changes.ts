import type { Bus, Change } from '@convoke/bus';
import { Problem, type DefinitionChange, type DefinitionEdit, type EditReport } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import {
  agentRecordOf,
  applyEdits,
  canonical,
  creatorOf,
  Definitions,
  definitionsFor,
  Draft,
  hashOfDocument,
  isSameName,
  recordsOfDocuments,
  writeDefinitions,
  type StoredDefinitions,
} from '@convoke/domain/definitions';
import { PRESET_NAMES } from '@convoke/models';
import type { Secrets, Settings } from '@convoke/platform';
import { modelRefFor } from '@convoke/teams';
import { auditedChanges } from './audited-changes';
import { checkDraft, taken } from './checks';
import { dependentsOf } from './dependents';
import { differencesOf } from './differences';
import { followUp, requestSummons } from './follow-ups';

type Wish<Action extends DefinitionChange['action']> = DefinitionChange & { action: Action };
type Entry = Wish<'edit'>['audit'];

const isPreset = (provider: string) => PRESET_NAMES.some((name) => isSameName(name, provider));

/** The one rule by which definitions change. Runs that have started keep those that they started with. */
export async function changeDefinition(
  { bus, secrets, settings }: { bus: Bus; secrets: Secrets; settings: Settings },
  change: Change,
  by: string,
  wish: DefinitionChange,
): Promise<EditReport | undefined> {
  const before = await definitionsFor(bus, change);
  if (wish.action === 'replace') return void replaceDocuments(change, by, before, wish);

  const draft = new Draft(before, {
    isPreset,
    modelRefFor: (name, providers, usual) =>
      modelRefFor(name, { providers, defaultModel: usual ?? settings.env.CONVOKE_MODEL, env: settings.env }),
    sealField: secrets.sealField,
  });
  const entry = drawUp(change, before, draft, wish);
  await checkDraft(change, before, draft);
  const { report: isAsked, dry_run: isTrial } = wish.action === 'edit' ? wish : {};
  const report = {
    changes: isAsked ? differencesOf(before, draft) : [],
    warnings: draft.warnings,
    dependents: isAsked ? await dependentsOf(bus, before, draft) : [],
  };
  if (!isTrial && writeDefinitions(change, before, draft)) {
    await followUp(change, by, before, draft);
    audit(change, by, entry.action, entry.subject, entry.detail, auditedChanges(before, draft));
  }
  return report;
}

/** Makes the wish on the draft, and returns what the audit trail is to say of it. */
function drawUp(
  change: Change,
  before: Definitions,
  draft: Draft,
  wish: Exclude<DefinitionChange, Wish<'replace'>>,
): Entry {
  const apply = (...edits: DefinitionEdit[]) => applyEdits(before, draft, edits);
  switch (wish.action) {
    case 'edit':
      apply(...wish.edits);
      return wish.audit;
    case 'assign_skill': {
      const { team, agent } = draft.agent(wish.agent, wish.team);
      const { name, required_skills: skills } = agent.definition;
      if (!skills.some((each) => isSameName(each, wish.skill))) skills.push(wish.skill);
      return {
        action: 'skill.assign',
        subject: wish.skill,
        detail: { team: team.definition.name, agent: name },
      };
    }
    // The Manager repeats these two after a crash, so what it has already made is no conflict.
    case 'create_worker': {
      const { worker, creator } = wish;
      const namesake = draft
        .agentsOf(draft.manager)
        .find(({ definition }) => isSameName(definition.name, worker.name));
      if (namesake && canonical(namesake.definition) !== canonical(worker)) throw taken(worker.name);
      if (!namesake) draft.addAgent(draft.manager, agentRecordOf(draft.newId(), 'manager', worker));
      if (!namesake && creator) change.put(creatorOf(worker.name), creator);
      return {
        action: 'worker.create',
        subject: worker.name,
        detail: { allowed_tools: worker.allowed_tools },
      };
    }
    case 'create_team': {
      const { team, creator } = wish;
      const namesake = draft.findTeam(team.name);
      if (namesake && canonical(draft.compose(namesake)) !== canonical(team)) throw taken(team.name);
      if (!namesake) apply({ edit: 'apply_team', team, whole: true });
      if (!namesake && creator) change.put(creatorOf(team.name), creator);
      return {
        action: 'team.create',
        subject: team.name,
        detail: { agents: team.agents.map(({ name }) => name) },
      };
    }
  }
}

/** An edit that format 1 had accepted and not yet made. It holds whole documents, which are migrated as the others were. */
function replaceDocuments(
  change: Change,
  by: string,
  before: StoredDefinitions,
  wish: Wish<'replace'>,
): void {
  const hashes = { ...before.earlierHashes };
  const documents = new Map(before.applied.map((team) => [team.name.toLowerCase(), team]));
  for (const { name, before: hash, team } of wish.teams) {
    if (!before.earlierHashes || hash !== (hashes[name] ?? hashOfDocument(undefined)))
      throw new Problem('conflict', `Team "${name}" was changed by someone else first. Try again.`);
    hashes[name] = hashOfDocument(team ?? undefined);
    if (team) documents.set(name, team);
    else documents.delete(name);
  }
  const after = new Definitions(
    recordsOfDocuments([...documents.values()], [...before.records.channels.values()]),
  );
  writeDefinitions(change, before, after, hashes);
  requestSummons(change, before, after);
  audit(change, by, wish.audit.action, wish.audit.subject, {}, auditedChanges(before, after));
}
