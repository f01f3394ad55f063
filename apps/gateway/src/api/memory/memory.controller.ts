import { Bus } from '@convoke/bus';
import {
  memoryCorrectionSchema,
  Problem,
  type MemoryCorrection,
  type MemoryEntry,
  type MemoryView,
  type Principal,
} from '@convoke/contracts';
import { audit, type Changed } from '@convoke/domain/access';
import { idOfMemory, rewriteMemory } from '@convoke/domain/conversations';
import { etagOf, refuseStale } from '@convoke/domain/definitions';
import { Secrets } from '@convoke/platform';
import { Body, Controller, Delete, Get, HttpCode, Param, Patch, Query } from '@nestjs/common';
import { Access, Caller } from '../access/access';
import { Conditional, IfMatch, Tagged } from '../http/etags';
import { Memories, memoryQuerySchema, type MemoryQuery, type OpenedMemory } from './memories';

const etagOfEntry = (entry: MemoryEntry) => etagOf([idOfMemory(entry), entry.task, entry.outcome]);
const missing = (id: string) => new Problem('not_found', `That memory has no entry for ${id}.`);

function viewOf(stored: MemoryEntry, editable: boolean): MemoryView {
  const { asker, through, ...entry } = stored;
  return { ...entry, id: idOfMemory(stored), etag: etagOfEntry(stored), editable };
}

function changeable({ ref, refusal }: OpenedMemory, id: string) {
  if (refusal) throw new Problem('forbidden', refusal);
  if (!ref) throw missing(id);
  return ref;
}

/** The audit trail keeps this text until the entry's run is deleted. */
function audited(team: string, before: MemoryEntry, after?: MemoryEntry): Changed {
  const textOf = ({ task, outcome }: MemoryEntry) => ({ task, outcome });
  return { kind: 'memory', name: `of ${team}`, before: textOf(before), after: after && textOf(after) };
}

@Controller('v1/teams/:team/memory')
export class MemoryController {
  constructor(
    private readonly bus: Bus,
    private readonly memories: Memories,
    private readonly secrets: Secrets,
  ) {}

  /** What the team shares, or else what it remembers of one conversation. */
  @Get()
  @Access('viewer')
  async list(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Query({ schema: memoryQuerySchema }) query: MemoryQuery,
  ) {
    const { entries, scope, refusal } = await this.memories.open(caller, team, query);
    return { entries: entries.map((entry) => viewOf(entry, !refusal)), scope, next_cursor: null };
  }

  @Get(':entry')
  @Access('viewer')
  @Tagged()
  async show(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Param('entry') id: string,
    @Query({ schema: memoryQuerySchema }) query: MemoryQuery,
  ) {
    const entry = (await this.list(caller, team, query)).entries.find((each) => each.id === id);
    if (!entry) throw missing(id);
    return entry;
  }

  @Patch(':entry')
  @Access('operator')
  @Conditional()
  async correct(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Param('entry') id: string,
    @Query({ schema: memoryQuerySchema }) query: MemoryQuery,
    @Body({ schema: memoryCorrectionSchema }) { task, outcome }: MemoryCorrection,
    @IfMatch() ifMatch?: string,
  ) {
    const ref = changeable(await this.memories.open(caller, team, query), id);
    // A prompt has one line for each entry.
    const line = (text: string) => this.secrets.redact(text).replace(/\s+/g, ' ');
    await rewriteMemory(this.bus, ref, (entries, change) => {
      const entry = entries.find((each) => idOfMemory(each) === id);
      if (!entry) throw missing(id);
      refuseStale(ifMatch, etagOfEntry(entry), 'This memory');
      const corrected = { by: caller.name, at: change.nowIso };
      const next = { ...entry, id, task: task ? line(task) : entry.task, outcome: line(outcome), corrected };
      audit(change, caller.name, 'memory.correct', entry.run_id, { team }, [audited(team, entry, next)]);
      return entries.map((each) => (each === entry ? next : each));
    });
    return this.show(caller, team, id, query);
  }

  /** A run's id stands for its entry and all its notes. */
  @Delete(':entry')
  @Access('operator')
  @HttpCode(204)
  @Conditional()
  async forget(
    @Caller() caller: Principal,
    @Param('team') team: string,
    @Param('entry') id: string,
    @Query({ schema: memoryQuerySchema }) query: MemoryQuery,
    @IfMatch() ifMatch?: string,
  ) {
    const ref = changeable(await this.memories.open(caller, team, query), id);
    await rewriteMemory(this.bus, ref, (entries, change) => {
      const gone = entries.filter((each) => each.run_id === id || idOfMemory(each) === id);
      if (!gone[0]) throw missing(id);
      for (const entry of gone) refuseStale(ifMatch, etagOfEntry(entry), 'This memory');
      audit(
        change,
        caller.name,
        'memory.delete',
        gone[0].run_id,
        { team },
        gone.map((entry) => audited(team, entry)),
      );
      return entries.filter((each) => !gone.includes(each));
    });
  }
}
