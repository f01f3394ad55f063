import type { Bus, Change } from '@convoke/bus';
import { namesRun, wordsOf, type Run } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { runIndexMember } from '../../runs/runs';

/** Each run's words by its id, which only ever grow, and its conversation's title under `titleField` of the latest. */
export const TEXTS = 'search-texts';
/** Members of `RUN_INDEX` whose words are not all in their block's filter yet. */
export const UNFILTERED = 'search-unfiltered';

export const titleField = (latestRun: string): string => `title:${latestRun}`;

/** Of one request, message or answer. */
const MAX_CHARACTERS = 32_768;

// Tags stand among the words, in capitals, which no word of a query has.

/** Words were left out, so the run may hold any. */
export const CUT_TAG = 'MORE';
/** Followed by the id of the run before it in its conversation. */
const PREVIOUS_TAG = 'PREV';

const toCapitals = (hex: string) =>
  hex.replace(/./g, (digit) => String.fromCharCode(65 + parseInt(digit, 16)));
const toHex = (capitals: string) =>
  capitals.replace(/./g, (letter) => (letter.charCodeAt(0) - 65).toString(16));

export const askerTag = (name: string): string => `BY${toCapitals(sha256(name.toLowerCase()).slice(0, 10))}`;

/** With a space in front and no zero byte: the check of Redis's log takes a zero, or the mere start of JSON, for damage. */
function storedWords(text: string): string {
  const words = wordsOf(text).join(' ');
  return ` ${words.length > MAX_CHARACTERS ? CUT_TAG : words}`;
}

function add(change: Change, run: Run, words: string): void {
  change.extendField(TEXTS, run.id, words);
  change.index(UNFILTERED, runIndexMember(run));
}

export function indexRequest(change: Change, run: Run): void {
  const previous = run.previous ? ` ${PREVIOUS_TAG}${toCapitals(run.previous.slice('run-'.length))}` : '';
  add(change, run, ` ${askerTag(run.requester.name)}${previous}${storedWords(run.task)}`);
}

/** For an answer, or a message to a live run. */
export const indexText = (change: Change, run: Run, text: string): void =>
  add(change, run, storedWords(text));

export const indexTitle = (change: Change, latestRun: string, title: string | null): void =>
  change.setField(TEXTS, titleField(latestRun), title && storedWords(title));

/** KEYS the texts   ARGV the number of words, the words, fields   result for each field, a 0 or 1 a word and its link */
const LOOK = `local find, count, found = string.find, tonumber(ARGV[1]), {}
for at, text in ipairs(redis.call('HMGET', KEYS[1], unpack(ARGV, count + 2))) do
  local marks = ''
  if text then
    local cut = find(text, '${CUT_TAG}', 1, true)
    for word = 2, count + 1 do marks = marks .. ((cut or find(text, ARGV[word], 1, true)) and '1' or '0') end
    local link = find(text, '${PREVIOUS_TAG}', 1, true)
    if link then marks = marks .. string.match(text, '%u*', link + ${PREVIOUS_TAG.length}) end
  end
  found[at] = marks
end
return found`;

export interface Sighting {
  /** The words that it may hold. It holds no other. */
  words: string[];
  previous?: string;
}

/** Looks for words in runs, or titles, of one partition. The texts stay in Redis. */
export async function lookInTexts(
  { redis, keys }: Bus,
  partition: number,
  fields: string[],
  words: string[],
): Promise<Sighting[]> {
  if (fields.length === 0) return [];
  const args = [keys.index(partition, TEXTS), words.length, ...words, ...fields];
  return ((await redis.eval(LOOK, 1, ...args)) as string[]).map((marks, at) => ({
    words: words.filter((word, index) => marks[index] === '1' || namesRun(word, fields[at] as string)),
    previous: marks.length > words.length ? `run-${toHex(marks.slice(words.length))}` : undefined,
  }));
}

/** What people wrote to a run while it was live. */
export async function messagesTo(bus: Bus, run: string): Promise<string[]> {
  const texts: string[] = [];
  for (let page = await bus.log(run); page.length > 0; page = await bus.log(run, page.at(-1)?.cursor))
    for (const { event } of page) if (event.type === 'run.steered') texts.push(event.data.text);
  return texts;
}
