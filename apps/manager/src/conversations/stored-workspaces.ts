import { Bus, recordKind, type Stored } from '@convoke/bus';
import { MANAGER_TEAM, type FileEntry, type Run, type Snapshot } from '@convoke/contracts';
import { isOpenToTeam } from '@convoke/domain/access';
import { TASK_ID, taskFolder } from '@convoke/domain/board';
import { blobPrefix, sharedBlobPrefix, teamKey } from '@convoke/domain/conversations';
import { teamIn } from '@convoke/domain/runs';
import {
  isAuthored,
  isInTaskFolder,
  repositories,
  sharedFolderOf,
  Workspaces,
  type Repository,
  type RunWorkspace,
} from '@convoke/domain/workspaces';
import {
  diffTrees,
  entrySha256,
  foldersAbove,
  loadManifest,
  mergeChanges,
  rebaseChanges,
  movedEntries,
  saveManifestOver,
  saveNextManifest,
  wholeOf,
  treeOf,
} from '@convoke/workspace';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';

type Entries = Map<string, FileEntry>;

/** The part of a stored workspace under `from` appears in a run under `at`. Both are empty or end in a slash. */
const mountSchema = () =>
  z.object({
    space: z.string(),
    prefix: z.string(),
    from: z.string(),
    at: z.string(),
    /** What the space held when the run began. */
    manifest: z.string().nullable(),
    /** Beside a shared workspace, the conversation keeps its tasks' folders and nothing else. */
    onlyTasks: z.literal(true).optional(),
  });
type Mount = Stored<typeof mountSchema>;

/** The manifest of what a conversation, or a team that shares its workspace, keeps between runs. */
export const heads = recordKind('stored-workspace', { owner: 'manager', schema: () => z.string() });
export const origins = recordKind('origins', { owner: 'manager', schema: () => z.array(mountSchema()) });

/** These stay with their run. A task's result is carried on. */
const BOOKKEEPING = new RegExp(`^tasks/${TASK_ID.source}/(spec\\.md|meta\\.json|output/.*)$`);

/** Lays files over others. A file takes the place of a folder of its name, and the other way round. */
function overlay(under: Entries, over: Entries): Entries {
  const top = treeOf(over);
  const shows = ([path]: [string, FileEntry]) =>
    !top.isFolder(path) && ![...foldersAbove(path)].some((folder) => over.has(folder));
  return new Map([...[...under].filter(shows), ...over]);
}

/** Carries files from run to run. */
@Injectable()
export class StoredWorkspaces {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
  ) {}

  /** What a run starts from: what was stored, with its attachments on top. */
  async open(
    run: Run,
    snapshot: Snapshot,
    attachments: string | null,
  ): Promise<{ workspace: RunWorkspace; mounts: Mount[]; paths: string[] }> {
    const { blobs } = this.workspaces;
    const own = teamIn(snapshot, run.team);
    const prefix = blobPrefix(own, run.conversation_key);
    // A replay brings its files along, and leaves none behind.
    if (snapshot.replay_of)
      return { workspace: { base: attachments, prefix, authored: 0 }, mounts: [], paths: [] };
    const repository = snapshot.repository && (await this.bus.read.get(repositories(run.id)));
    if (repository) return this.fromRepository(run, repository, attachments);
    const sharing = snapshot.teams.filter(
      ({ name, workspace }) => name !== MANAGER_TEAM && name !== own.name && workspace.scope === 'shared',
    );
    const conversation = { space: run.conversation_key, prefix, from: '', at: '' };
    const places: Omit<Mount, 'manifest'>[] = [
      ...(own.workspace.scope === 'shared'
        ? [
            { ...conversation, onlyTasks: true as const },
            { space: teamKey(own), prefix: sharedBlobPrefix(own), from: '', at: '' },
          ]
        : [conversation]),
      ...sharing.map((team) => ({
        space: teamKey(team),
        prefix: sharedBlobPrefix(team),
        from: 'shared/',
        at: `${sharedFolderOf(team.name)}/`,
      })),
    ];
    const mounts: Mount[] = [];
    let files: Entries = new Map();
    for (const place of places) {
      const manifest = (await this.bus.read.get(heads(place.space))) ?? null;
      mounts.push({ ...place, manifest });
      // The run needs it until it ends, though another may move the head on. A fresh blob is not collected.
      if (manifest) await blobs.put(manifest, await blobs.get(manifest));
      const stored = [...(await loadManifest(blobs, manifest))].filter(
        ([path]) => !place.onlyTasks || isInTaskFolder(path),
      );
      files = overlay(files, movedEntries(stored, place.from, place.at));
    }
    files = overlay(files, await loadManifest(blobs, attachments));

    const authored = [...files].filter(([path, entry]) => isAuthored(path, entry)).length;
    const base = files.size > 0 ? await this.baseOf(files, prefix, mounts, attachments !== null) : null;
    return {
      workspace: { base, prefix, authored },
      mounts,
      paths: [...files.keys()].filter((path) => !TASK_ID.test(path)),
    };
  }

  /** A run's first manifest refers to what is stored, and is the stored one itself if it adds nothing. */
  private async baseOf(files: Entries, prefix: string, mounts: Mount[], attached: boolean) {
    const layers = mounts.flatMap(({ manifest, from, at }) => (manifest ? [{ manifest, from, at }] : []));
    const [only, ...others] = layers;
    const isPart = mounts.some(({ manifest, onlyTasks }) => manifest && onlyTasks);
    if (only?.at === '' && others.length === 0 && !isPart && !attached) return only.manifest;
    return saveManifestOver(this.workspaces.blobs, prefix, files, layers);
  }

  /** A repository carries its own files on. Attachments go where no commit holds them. */
  private async fromRepository(run: Run, { manifest, prefix }: Repository, attachments: string | null) {
    const { blobs } = this.workspaces;
    const attached = movedEntries(
      await loadManifest(blobs, attachments),
      '',
      `${taskFolder(run.id, null)}/attachments/`,
    );
    const base =
      attached.size > 0
        ? await saveManifestOver(
            blobs,
            prefix,
            new Map([...(await loadManifest(blobs, manifest)), ...attached]),
            [wholeOf(manifest)],
          )
        : manifest;
    return { workspace: { base, prefix, authored: 0 }, mounts: [], paths: [...attached.keys()] };
  }

  /** Which paths stay out of a shared workspace: a task's result is a part of its conversation, unless the team is open. */
  private async privatePaths(run: Run, mounts: Mount[]): Promise<(path: string) => boolean> {
    const shared = mounts.find(({ space, at }) => at === '' && space !== run.conversation_key);
    if (!shared || (await isOpenToTeam(this.bus, run))) return () => false;
    const sharedEarlier = await loadManifest(this.workspaces.blobs, shared.manifest);
    return (path) => isInTaskFolder(path) && !sharedEarlier.has(path);
  }

  /** Merges a run's changes into what is stored by now. Doing so twice changes nothing. Returns a note for each conflict. */
  async save(run: Run): Promise<string[]> {
    const { blobs } = this.workspaces;
    const [mounts = [], history] = await Promise.all([
      this.bus.read.get(origins(run.id)),
      this.workspaces.open(run.id),
    ]);
    const filesAt = (version: number) =>
      [...history.at(version).entries()].filter(([path]) => !BOOKKEEPING.test(path));
    // What a retried run saved at its earlier end is not another run's change.
    const saved = run.retried?.saved_version ?? undefined;
    const isPrivate = await this.privatePaths(run, mounts);
    const notes: string[] = [];
    const copies = new Map<FileEntry, FileEntry>();
    for (const { space, prefix, from, at, manifest, onlyTasks = false } of mounts) {
      const isMine = ([path]: [string, FileEntry]) =>
        at !== '' || !mounts.some((other) => other.at !== '' && path.startsWith(other.at));
      const mine = filesAt(history.version).filter(isMine);
      const changes = diffTrees(
        treeOf(
          saved === undefined
            ? movedEntries(await loadManifest(blobs, manifest), from, from)
            : movedEntries(filesAt(saved).filter(isMine), at, from),
        ),
        treeOf(movedEntries(mine, at, from)),
      ).filter(({ path }) => isPrivate(path) === onlyTasks);
      if (changes.length === 0) continue;
      // What a team keeps must not lie under a conversation's prefix, which goes when the conversation does.
      for (const { after } of changes) {
        if (after?.type !== 'blob' || after.blob.startsWith(`${prefix}/`)) continue;
        const blob = `${prefix}/${entrySha256(after)}`;
        await blobs.copy(after.blob, blob);
        copies.set(after, { ...after, blob });
      }
      const conflicts = await this.bus.transact(space, async (change) => {
        const stored = (await change.get(heads(space))) ?? null;
        const head = await loadManifest(blobs, stored);
        const own = changes.map((each) => ({
          ...each,
          after: each.after && (copies.get(each.after) ?? each.after),
        }));
        const rebased = await rebaseChanges({ store: blobs, prefix }, treeOf(head), own);
        const merge = mergeChanges(treeOf(head), rebased, `${from}conflicts`);
        for (const [path, entry] of merge.writes) {
          if (entry) head.set(path, entry);
          else head.delete(path);
        }
        change.put(heads(space), await saveNextManifest(blobs, prefix, head, stored));
        return merge.conflicts;
      });
      for (const { path, keptAt } of conflicts)
        notes.push(
          `Another run changed ${path} meanwhile, and its version stands. This run's is kept at ${keptAt}`,
        );
    }
    return notes;
  }
}
