import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import {
  messageOf,
  Problem,
  RECORDING_VERSION,
  recordingSchema,
  type Recording,
  type RunEvent,
} from '@convoke/contracts';
import type { Api } from '../client/api';
import type { Home } from '../home';
import { locate } from '../runs/checkpoints';

export type Source = { recording: Recording; home?: undefined } | { run: string; home: Home };

async function readRecording(path: string): Promise<Recording | undefined> {
  const refuse = (why: string) =>
    new Problem('invalid', `${path} is no recording: ${why}. Make one with \`convoke replay export\`.`);
  let document: { format?: unknown; version?: unknown } | null;
  try {
    document = JSON.parse(new TextDecoder().decode(await readFile(path))) as typeof document;
  } catch (error) {
    throw refuse(messageOf(error));
  }
  if (document && typeof document === 'object' && 'run_id' in document) return undefined;
  if (document?.format === 'convoke-recording' && Number(document.version) > RECORDING_VERSION)
    throw new Problem('invalid', `${path} was exported by a later Convoke. Upgrade this one.`);
  const { data, error } = recordingSchema.safeParse(document);
  if (data) return data;
  throw refuse(`${error.issues[0]?.path.join('.') || 'the file'}: ${error.issues[0]?.message}`);
}

/** A run is named by its id, its checkpoint or a recording's path. */
export async function sourceOf(name: string | undefined): Promise<Source> {
  if (!name) throw new Problem('invalid', "Name a run by its id, or give a recording's path.");
  const recording = existsSync(name) ? await readRecording(name) : undefined;
  if (recording) return { recording };
  const { run_id: run, home } = /[/.]/.test(name) ? locate(undefined, name) : locate(name, undefined);
  return { run, home };
}

export const recordingOf = async (api: Api, source: Source): Promise<Recording> =>
  'recording' in source ? source.recording : api.call('GET /v1/runs/:run/recording', { run: source.run });

/** The log so far. Looking at it does not make the run go on. */
export async function logOf(api: Api, run: string): Promise<RunEvent[]> {
  return api.list('GET /v1/runs/:run/log', 'events', { run });
}
