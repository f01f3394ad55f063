import { Transform } from 'node:stream';

export type Replacements = Map<string, string>;

const patternOf = (replacements: Replacements) =>
  new RegExp(
    [...replacements.keys()]
      .sort((a, b) => b.length - a.length)
      .map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
      .join('|') || '(?!)',
    'g',
  );

export const replaceIn = (text: string, replacements: Replacements): string =>
  text.replace(patternOf(replacements), (found) => replacements.get(found) as string);

/** Replaces ASCII texts in a stream of any encoding, also where one spans two chunks. */
export function replacing(replacements: Replacements): Transform {
  const pattern = patternOf(replacements);
  const longest = Math.max(1, ...[...replacements.keys()].map(({ length }) => length));
  let held = '';
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = held + chunk.toString('latin1');
      const undecided = Math.max(0, text.length - longest + 1);
      let [output, position] = ['', 0];
      for (const { 0: found, index } of text.matchAll(pattern)) {
        if (index >= undecided) break;
        output += text.slice(position, index) + replacements.get(found);
        position = index + found.length;
      }
      held = text.slice(Math.max(position, undecided));
      done(null, Buffer.from(output + text.slice(position, text.length - held.length), 'latin1'));
    },
    flush: (done) => done(null, Buffer.from(replaceIn(held, replacements), 'latin1')),
  });
}
