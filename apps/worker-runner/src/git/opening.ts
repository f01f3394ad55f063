import { Bus } from '@convoke/bus';
import { Problem, type Run, type Snapshot, type StoredPack, type Team } from '@convoke/contracts';
import { blobPrefix } from '@convoke/domain/conversations';
import { conclusions, snapshots } from '@convoke/domain/runs';
import {
  isFromTeam,
  lastRunOnRepository,
  packs,
  teamThatGuardsGit,
  Workspaces,
  type Repository,
} from '@convoke/domain/workspaces';
import { Git, openSource, packRemote, packRepository, refuseTooManyFiles } from '@convoke/git';
import { Secrets, Settings } from '@convoke/platform';
import { removeFolder } from '@convoke/sandbox';
import { saveNextManifest, sha256, unlessMissing } from '@convoke/workspace';
import { splitWork } from './carried-packs';
import { committedKeys } from './committed-keys';
import { settle } from './delivery';
import { chooseStart, goingOn, type Earlier } from './follow-up';
import { layoutOf } from './layout';
import { shortcomings } from './notes';
import type { Objects } from './objects';
import { historyIn, type Outline } from './outline';
import { Repositories } from './repositories';
import { storeFiles } from './to-workspace';

/** A repository that holds a source's pack, with a run's first commit in it. */
interface Beginning {
  objects: Objects;
  source: StoredPack;
  base: string;
  packs: string[];
  carried?: number[];
}

interface Opened extends Pick<Snapshot, 'committed_keys'> {
  record: Repository;
  packs: string[];
}

/** One attempt to open a run's repository. */
interface Attempt {
  prefix: string;
  notes: string[];
  scratch: () => Objects;
}

/** Makes a run's repository. All that the run needs is put anew or named by its manifest, so the deletion of an earlier run takes none of it. */
export class Opening {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly repositories: Repositories,
    private readonly settings: Settings,
    private readonly secrets: Secrets,
  ) {}

  /** Everything is durable by the time this returns, and counts once the record is committed. */
  async open(run: Run, snapshot: Snapshot, team: Team): Promise<Opened> {
    const made = new Set<Objects>();
    const prefix = blobPrefix(team, run.conversation_key);
    const scratch = () => {
      const objects = this.repositories.scratch(prefix);
      return (made.add(objects), objects);
    };
    const attempt: Attempt = { prefix, notes: [], scratch };
    try {
      const sent = await this.obtain(snapshot, team, attempt);
      const earlier = await this.earlier(run, snapshot, attempt.notes).catch((error: unknown) => {
        if (!(error instanceof Problem) || error.kind !== 'not_found') throw error;
        attempt.notes.push("The earlier run's commits are no longer kept, so this run starts without them.");
        return undefined;
      });
      const beginning = await this.begin(sent, earlier, attempt);
      const opened = await this.record(beginning, team, attempt, earlier);
      const { record } = opened;
      record.approved = record.base === record.origin || earlier?.approved;
      if (this.repositories.adopt(run.id, record, beginning.objects, beginning.packs.length))
        made.delete(beginning.objects);
      return opened;
    } finally {
      await Promise.all([...made].map(({ folder }) => removeFolder(folder)));
    }
  }

  private async obtain(
    { repository: source }: Snapshot,
    { repository }: Team,
    attempt: Attempt,
  ): Promise<Beginning | undefined> {
    if (!source || 'from_conversation' in source) return undefined;
    if ('pack' in source) return this.unpack(source, await this.workspaces.blobs.get(source.pack), attempt);
    const { env } = this.settings;
    const place = 'named' in source ? source.named : { ...repository, ref: source.ref ?? repository?.ref };
    const { path, url = '', ref = 'HEAD' } = place;
    const { pack, ...packed } = path
      ? await packRepository(await openSource(new Git(path, env), ref))
      : await packRemote('named' in source ? url : this.secrets.resolve(url), ref, env);
    return this.unpack({ ...packed, ref }, pack, attempt);
  }

  private async unpack(
    packed: Omit<StoredPack, 'pack'>,
    bytes: Buffer,
    { prefix, scratch }: Attempt,
  ): Promise<Beginning> {
    const objects = scratch();
    await objects.create();
    const [pack] = await Promise.all([this.put(prefix, bytes), objects.addPack(bytes)]);
    if ((await objects.git.describe([packed.commit], 'objecttype'))[0] !== 'commit')
      throw new Problem('invalid', `its pack lacks the commit ${packed.commit}`);
    return { objects, source: { ...packed, pack }, base: packed.commit, packs: [pack] };
  }

  /** What the conversation's last run leaves. Work that needed an approval and has none is not part of that. */
  private async earlier(run: Run, snapshot: Snapshot, notes: string[]): Promise<Earlier | undefined> {
    const { bus } = this;
    const last = await lastRunOnRepository(bus, run.previous);
    const terms = last && (await bus.read.get(snapshots(last.id)));
    if (!last || !terms) return undefined;
    // What a caller sent is not the team's to deliver to its own repository.
    if (isFromTeam(snapshot) && !isFromTeam(terms)) return undefined;
    const repository = await this.repositories.open(last.id, () => {});
    const { record, catchUp } = repository.parts;
    const { base, closed } = record;
    await catchUp();
    // A quick follow-up can come before that run's last commit is made.
    const { commit, approved } = closed
      ? { commit: closed.commit ?? base, approved: closed.cleared.length > 0 }
      : await settle(repository, last);
    const guarded = teamThatGuardsGit(terms) !== undefined;
    const rejected = (await bus.read.get(conclusions(last.id)))?.status === 'rejected';
    const tip = rejected || (guarded && !approved) ? base : commit;
    if (tip !== commit)
      notes.push(`The changes of ${last.id} were not approved, so this run starts without them.`);
    const { source } = await this.repositories.outlineOf(last.id, record);
    const keys = await bus.read.items(packs(last.id), 1);
    return {
      objects: repository.objects,
      source,
      known: record.known ?? base,
      tip,
      manifest: record.manifest,
      carried: record.carried?.map((generation, index) => ({ generation, key: keys[index] as string })),
      // An approval shows, and so covers, any earlier work that had none.
      approved: tip === base ? (record.approved ?? true) : guarded,
    };
  }

  private async begin(
    sent: Beginning | undefined,
    earlier: Earlier | undefined,
    attempt: Attempt,
  ): Promise<Beginning> {
    const hasWork = earlier !== undefined && earlier.tip !== earlier.source.commit;
    if (sent) {
      if (!hasWork) return sent;
      const start = await chooseStart(attempt.scratch(), sent, earlier);
      if (start.note) attempt.notes.push(start.note);
      if (start.from === 'theirs') return sent;
      if (start.from === 'both') return this.advance(sent, start.commit, start.pack, earlier, attempt);
    } else if (hasWork) attempt.notes.push(goingOn(earlier));

    const bytes = earlier && (await unlessMissing(this.workspaces.blobs.get(earlier.source.pack)));
    if (!earlier || !bytes)
      throw new Problem(
        'not_found',
        "this conversation's earlier commits are no longer kept. Send the repository again, with --repo",
      );
    const { objects, source, tip } = earlier;
    const again = await this.unpack(source, bytes, attempt);
    if (!hasWork) return again;
    return this.advance(again, tip, await objects.packLacking(tip, again.objects), earlier, attempt);
  }

  private async advance(
    from: Beginning,
    base: string,
    pack: Buffer,
    earlier: Earlier,
    { prefix }: Attempt,
  ): Promise<Beginning> {
    await from.objects.addPack(pack);
    const parts = await splitWork(from.objects, pack, earlier.carried ?? []);
    const keys = await Promise.all(parts.map(({ bytes }) => this.put(prefix, bytes)));
    return {
      ...from,
      base,
      packs: [...from.packs, ...keys],
      carried: parts.map(({ generation }) => generation),
    };
  }

  private async record(
    { objects, source, base, packs, carried }: Beginning,
    team: Team,
    { prefix, notes }: Attempt,
    earlier: Earlier | undefined,
  ): Promise<Opened> {
    const { git } = objects;
    const [{ commits, shallow }, layout] = await Promise.all([historyIn(git, [base]), layoutOf(git, base)]);
    refuseTooManyFiles(layout.own.length + layout.inner.length);
    const named = Object.entries(source.tags ?? {});
    const tagged = await git.describe(
      named.map(([, oid]) => `${oid}^{commit}`),
      'objectname',
    );
    const tags = Object.fromEntries(named.filter((_, index) => commits.has(tagged[index] ?? '')));
    const outline: Outline = { source, shallow, tags };
    await objects.arrange(base, outline);
    const known = source.uncommitted ? await git.resolve(`${source.commit}^`) : source.commit;
    if (!known) throw new Problem('invalid', 'its pack lacks the commit under the uncommitted changes');

    const { files, pointers } = await storeFiles(objects, base, layout.own, layout.inner);
    const cutAfter = shallow.length > 0 ? commits.size : undefined;
    const keys = await committedKeys(git, base, [...layout.own, ...layout.inner]);
    const record = {
      base,
      manifest: await saveNextManifest(objects.blobs, prefix, new Map(files), earlier?.manifest),
      prefix,
      outline: await this.put(prefix, Buffer.from(JSON.stringify(outline))),
      origin: source.commit,
      carried,
      known,
      notes: [...notes, ...shortcomings(team, { layout, files, pointers, cutAfter }), ...keys.notes],
      closed: null,
    };
    const committed_keys =
      keys.values.length > 0 ? this.secrets.seal(JSON.stringify(keys.values)) : undefined;
    return { record, packs, committed_keys };
  }

  private async put(prefix: string, bytes: Buffer): Promise<string> {
    const key = `${prefix}/${sha256(bytes)}`;
    await this.workspaces.blobs.put(key, bytes);
    return key;
  }
}
