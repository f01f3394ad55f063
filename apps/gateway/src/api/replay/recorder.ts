import { Bus } from '@convoke/bus';
import {
  MAX_RECORDED_EVENTS,
  MAX_RECORDING_BYTES,
  Problem,
  TOP_ACTOR,
  type FileWrite,
  type RecordedWrite,
  type Recording,
  type Run,
  type Snapshot,
} from '@convoke/contracts';
import { readTranscript } from '@convoke/domain/actors';
import { recordingVersions, snapshots } from '@convoke/domain/runs';
import { journals, Workspaces } from '@convoke/domain/workspaces';
import { Secrets } from '@convoke/platform';
import { withCredentials, withoutCredentials } from '@convoke/secrets';
import { entrySize, isExecutable, megabytes, readEntry, sha256 } from '@convoke/workspace';
import { Injectable } from '@nestjs/common';

/** The opening is the conversation so far, the request and its notes. It is the longest beginning that ends in those. */
function openingIn(transcript: Recording['opening']): Recording['opening'] {
  const request = transcript.findIndex((message) => message.role === 'user' && message.pinned);
  const end = transcript.findIndex(
    (message, index) => index > request && (message.role !== 'user' || message.pinned),
  );
  return end === -1 ? transcript : transcript.slice(0, end);
}

/** Gathers a run into one document. */
@Injectable()
export class Recorder {
  constructor(
    private readonly bus: Bus,
    private readonly workspaces: Workspaces,
    private readonly secrets: Secrets,
  ) {}

  /** With its credentials still sealed in it: for use inside this installation. */
  async record(run: Run): Promise<Recording> {
    const { read } = this.bus;
    const [snapshot, log, transcript, journal, history, version = 1] = await Promise.all([
      read.get(snapshots(run.id)),
      this.bus.log(run.id, '0', MAX_RECORDED_EVENTS + 1),
      readTranscript(this.bus, run, TOP_ACTOR),
      read.items(journals(run.id)),
      this.workspaces.open(run.id),
      read.get(recordingVersions(run.id)),
    ]);
    if (log.length > MAX_RECORDED_EVENTS) throw tooLarge(run, `${MAX_RECORDED_EVENTS} events`);
    const events = log.map(({ event }) => event);

    // A repository's files are git's to keep.
    const versions = new Map<number, FileWrite[]>(
      snapshot?.repository ? [] : [[0, [...history.at(0).entries()]]],
    );
    const outside = new Set(
      events.flatMap(({ type, data }) =>
        type === 'tool.started' && data.outside ? [data.actor + data.call_id] : [],
      ),
    );
    for (const { type, data } of events) {
      if (type !== 'tool.finished' || !data.version || !outside.has(data.actor + data.call_id)) continue;
      versions.set(data.version, journal[data.version - 1] as FileWrite[]);
    }

    return {
      format: 'convoke-recording',
      version,
      run,
      snapshot: snapshot as Snapshot,
      opening: openingIn(transcript),
      ...(await this.filesOf(run, versions)),
      events,
    };
  }

  /** Takes out every credential, and every secret that this installation knows, wherever it stands. */
  withoutSecrets({ contents, ...recording }: Recording): Recording {
    const { secrets } = this;
    secrets.learn(recording.snapshot);
    const teams = recording.snapshot.teams.map((team) => withCredentials(team, secrets.sealField));
    const redactedFile = (base64: string) =>
      Buffer.from(secrets.redact(Buffer.from(base64, 'base64').toString('latin1')), 'latin1').toString(
        'base64',
      );
    return {
      ...secrets.redactAll(withoutCredentials({ ...recording, snapshot: { ...recording.snapshot, teams } })),
      contents: Object.fromEntries(
        Object.entries(contents).map(([name, file]) => [name, redactedFile(file)]),
      ),
    };
  }

  private async filesOf(
    run: Run,
    versions: Map<number, FileWrite[]>,
  ): Promise<Pick<Recording, 'writes' | 'contents'>> {
    const writes: Recording['writes'] = {};
    const contents: Recording['contents'] = {};
    let room = MAX_RECORDING_BYTES;
    for (const [version, changed] of versions) {
      const recorded: RecordedWrite[] = (writes[version] = []);
      for (const [path, entry] of changed) {
        if (!entry || entry.type === 'link') {
          recorded.push([path, entry && { link: entry.target }]);
          continue;
        }
        if ((room -= (4 / 3) * entrySize(entry)) < 0) throw tooLarge(run, megabytes(MAX_RECORDING_BYTES));
        const bytes = await readEntry(this.workspaces.blobs, entry);
        contents[sha256(bytes)] = bytes.toString('base64');
        const mode = entry.type === 'blob' ? entry.mode : undefined;
        recorded.push([path, { sha256: sha256(bytes), executable: isExecutable(entry) || undefined, mode }]);
      }
    }
    return { writes, contents };
  }
}

export const tooLarge = ({ id }: Run, limit: string): Problem =>
  new Problem('too_large', `${id} is too large to be recorded: the limit is ${limit}.`);
