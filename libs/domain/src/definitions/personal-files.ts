import { deletes, recordKind, type Bus, type Change, type Ref } from '@convoke/bus';
import { SYSTEM, type Principal } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';
import { etagOfFile, withContextFile, type ContextFiles } from './context-files';
import { refuseStale } from './etags';
import { personId } from './identity';
import type { AgentRecord } from './records';

const files = () => z.record(z.string(), z.string());
const goneWithAgent = {
  by: 'manager',
  may: 'delete them with their agent',
  when: deletes,
} as const;

/** What one person has made of an open agent's context files. No event carries them, so no log keeps them. */
const personalFiles = recordKind('personal-context', {
  owner: 'gateway',
  schema: () => z.object({ agent: z.string(), person: z.string(), files: files() }),
  exceptions: [goneWithAgent],
});
const refOf = (agent: string, person: string) => personalFiles(SYSTEM, `${agent} ${sha256(person)}`);

/** Format 1 named them by a hash that tells neither agent nor person, so each is moved when it is next written. */
const earlierFiles = recordKind('personal-files', {
  owner: 'gateway',
  schema: files,
  exceptions: [goneWithAgent],
});
const earlierRefOf = ({ earlier_files_key: key }: AgentRecord, person: string) =>
  key === undefined ? undefined : earlierFiles(SYSTEM, sha256(JSON.stringify([key, person])));

async function ownFiles(
  get: <T>(ref: Ref<T>) => Promise<T | undefined>,
  agent: AgentRecord,
  person: string,
): Promise<ContextFiles> {
  const earlier = earlierRefOf(agent, person);
  const [now, then] = await Promise.all([get(refOf(agent.id, person)), earlier && get(earlier)]);
  return now?.files ?? then ?? {};
}

/** An agent's context files as one person has them. */
export async function contextFilesFor(bus: Bus, agent: AgentRecord, human: Principal): Promise<ContextFiles> {
  const { type, context_files: shared } = agent.definition;
  return type === 'open'
    ? { ...shared, ...(await ownFiles((ref) => bus.read.get(ref), agent, personId(human))) }
    : shared;
}

export async function writePersonalFile(
  change: Change,
  agent: AgentRecord,
  human: Principal,
  { name, content, if_match }: { name: string; content: string | null; if_match?: string },
): Promise<void> {
  const person = personId(human);
  const own = await ownFiles((ref) => change.get(ref), agent, person);
  refuseStale(if_match, etagOfFile({ ...agent.definition.context_files, ...own }, name), name);
  change.put(refOf(agent.id, person), {
    agent: agent.id,
    person,
    files: withContextFile(own, name, content),
  });
  const earlier = earlierRefOf(agent, person);
  if (earlier) change.delete(earlier);
}

/** `people` are the ids under which format 1 may have filed some. */
export async function deletePersonalFiles(
  change: Change,
  agents: AgentRecord[],
  people: string[],
): Promise<void> {
  const ids = new Set(agents.map(({ id }) => id));
  for (const { agent, person } of await change.peekAll(personalFiles))
    if (ids.has(agent)) change.delete(refOf(agent, person));
  const earlier = agents.flatMap((agent) => people.flatMap((person) => earlierRefOf(agent, person) ?? []));
  await Promise.all(earlier.map(async (ref) => (await change.peek(ref)) && change.delete(ref)));
}
