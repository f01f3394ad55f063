import type { Bus } from '@convoke/bus';
import {
  DEFAULT_MAX_WAIT,
  durationMs,
  hasEnded,
  leadOf,
  MANAGER_TEAM,
  messageRequestSchema,
  oneLine,
  Problem,
  reaches,
  runRequestSchema,
  type FileEntry,
  type Principal,
  type Run,
  type RunRequest,
  type RunStanding,
  type RunView,
} from '@convoke/contracts';
import { approvals } from '@convoke/domain/approvals';
import { appliedTeams, defaultManager } from '@convoke/domain/definitions';
import { runs, standingOf, viewOfRun } from '@convoke/domain/runs';
import { isInTaskFolder, type Workspaces } from '@convoke/domain/workspaces';
import type { Secrets } from '@convoke/platform';
import { sameEntry, type Files } from '@convoke/workspace';
import type { Request } from 'express';
import { refuseRole, refuseRun } from '../api/access/access';
import { RUN_ID } from '../api/access/access.guard';
import type { Humans } from '../api/access/humans';
import { validated } from '../api/http/bodies';
import { Attachments } from '../api/runs/attachments';
import type { Intake } from '../api/runs/intake/intake';
import { filesOfRun } from '../api/runs/run-files';
import { progressIn } from './wording';

const LOG_PAGE = 500;
/** No request is held open for longer. Its run goes on. */
export const MAX_WAIT_MS = 3_600_000;

export interface Gateway {
  bus: Bus;
  humans: Humans;
  intake: Intake;
  secrets: Secrets;
  workspaces: Workspaces;
}

/** A team as a calling program is told of it. */
export interface Offer {
  name: string;
  description: string;
}

export interface Sighting extends RunStanding {
  /** What has happened since the last one, a line each. */
  progress: string[];
}

/**
 * All that a calling program can do during one request, whichever protocol it speaks. It acts with the role
 * and reach of its token's owner. A model may be choosing its calls, so nothing here decides an approval.
 */
export class Program {
  constructor(
    private readonly gateway: Gateway,
    readonly human: Principal,
    private readonly http: Request,
    /** Aborts when the program hangs up. That stops no run. */
    readonly gone: AbortSignal,
  ) {}

  async teams(): Promise<Offer[]> {
    const applied = await appliedTeams(this.gateway.bus);
    const all = applied.some(({ name }) => name === MANAGER_TEAM) ? applied : [...applied, defaultManager()];
    return all
      .filter(({ name }) => reaches(this.human, name))
      .map((team) => ({
        name: team.name,
        description: team.description || leadOf(team).goal || `The team "${team.name}".`,
      }));
  }

  async team(name: string): Promise<Offer> {
    const offer = (await this.teams()).find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (!offer) throw new Problem('not_found', `There is no team "${oneLine(name, 100)}".`);
    return offer;
  }

  /** Starts a run, or steers the one that is live in the conversation. Returns its id. */
  async ask(
    asked: Pick<RunRequest, 'team' | 'task' | 'conversation' | 'attachments'>,
    idempotencyKey?: string,
  ): Promise<string> {
    const { intake, workspaces } = this.gateway;
    const { human } = this;
    refuseRole(human, 'operator');
    const request = validated(runRequestSchema, asked);
    const traceparent = this.http.get('traceparent');
    const prepared = await intake.prepare({ human, request, idempotencyKey, traceparent });
    const attachments = new Attachments(workspaces.blobs, prepared.prefix);
    await attachments.addListed(request.attachments ?? []);
    return (await intake.accept(prepared, await attachments.finish())).run;
  }

  /** Answers an agent's question, which grants nothing. The agent is told who is speaking. Repeating it is harmless. */
  async answer(run: string, id: string, text: string): Promise<void> {
    const { bus, secrets } = this.gateway;
    const { human } = this;
    refuseRole(human, 'operator');
    await this.run(run);
    const asked = await bus.read.get(approvals(run, id));
    if (!asked) throw new Problem('not_found', `${run} has no question "${id}".`);
    if (asked.kind !== 'question')
      throw new Problem('forbidden', `${id} is an approval, which only a human can decide.`);
    const said = validated(messageRequestSchema, { text }).text.trim();
    const note = `(Sent by a program for ${human.name}; no human may have seen it.) ${secrets.redact(said)}`;
    if (asked.decisions.some((earlier) => earlier.note === note)) return;
    await bus.ask(run, 'approval.decision_requested', { id, human, verdict: 'answer', note, stop: false });
  }

  async cancel(id: string): Promise<void> {
    refuseRole(this.human, 'operator');
    await this.run(id);
    await this.gateway.bus.ask(id, 'run.control_requested', {
      by: this.human.name,
      control: { action: 'cancel' },
    });
  }

  async run(id: string): Promise<Run> {
    const run = RUN_ID.test(id) ? await this.gateway.bus.read.get(runs(id)) : undefined;
    if (!run) throw new Problem('not_found', `There is no run "${oneLine(id, 80)}".`);
    await refuseRun(this.gateway.bus, this.human, run);
    return run;
  }

  /** The run, with its questions in full, since the program is to answer them. */
  async view(id: string): Promise<RunView> {
    const { bus } = this.gateway;
    await this.run(id);
    const view = (await viewOfRun(bus, id)) as RunView;
    for (const wait of view.waiting_on.filter(({ kind }) => kind === 'question'))
      wait.description = `${wait.agent} asks: ${String((await bus.read.get(approvals(id, wait.id ?? '')))?.arguments.question)}`;
    return view;
  }

  /** Yields at once and on every change, until the run ends, the time is up or the program hangs up. */
  async *follow(id: string, waitMs = MAX_WAIT_MS): AsyncGenerator<Sighting> {
    const { bus, humans } = this.gateway;
    const deadline = Date.now() + waitMs;
    let cursor = '0';
    for await (const _ of bus.changes(id, this.gone)) {
      const run = await this.run(id);
      // A wait outlives the check that began it, and a token can be revoked meanwhile.
      await refuseRun(bus, await humans.authenticate(this.http.headers.authorization), run);
      const standing = await standingOf(bus, run);
      const progress: string[] = [];
      for (let more = true; more;) {
        const entries = await bus.log(id, cursor, LOG_PAGE);
        progress.push(...entries.flatMap(({ event }) => progressIn(event) ?? []));
        cursor = entries.at(-1)?.cursor ?? cursor;
        more = entries.length === LOG_PAGE;
      }
      yield { ...standing, progress };
      if (hasEnded(run.status) || Date.now() >= deadline) return;
    }
  }

  async files(id: string, version?: number): Promise<Files> {
    await this.run(id);
    return filesOfRun(this.gateway.workspaces, id, version);
  }

  /** The files that a run with an answer made or changed, without its tasks' own folders. */
  async products({
    id,
    answer,
  }: RunView): Promise<{ path: string; entry: FileEntry; read(): Promise<Buffer> }[]> {
    if (answer === null) return [];
    const [before, after] = await Promise.all([this.files(id, 0), this.files(id)]);
    return [...after.tree.entries()]
      .filter(
        ([path, entry]) =>
          entry.type !== 'link' && !isInTaskFolder(path) && !sameEntry(entry, before.tree.get(path)),
      )
      .map(([path, entry]) => ({ path, entry, read: () => after.read(entry) }));
  }
}

/** Whether trouble has stopped a run for so long that a caller who hears nothing meanwhile should be told. */
export const isLongStalled = ({ stalled, waiting_on }: RunStanding): boolean =>
  Boolean(stalled) &&
  waiting_on.some(({ since }) => since && Date.now() - Date.parse(since) >= durationMs(DEFAULT_MAX_WAIT));

/** The question that a run is held up by, if it is. */
export const questionOf = ({ status, waiting_on }: Pick<RunStanding, 'status' | 'waiting_on'>) =>
  status === 'waiting_approval' ? waiting_on.find(({ kind }) => kind === 'question') : undefined;
