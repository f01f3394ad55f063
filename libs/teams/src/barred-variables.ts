import { placeholdersIn, variableIn, whyBarred, type Field } from '@convoke/secrets';
import type { Path } from './places';
import { fault, type Remark } from './remarks';

function* textsIn(part: unknown, path: Path): Iterable<[Path, string]> {
  if (typeof part === 'string') yield [path, path.at(-1) === 'api_key_env' ? `env:${part}` : part];
  else if (typeof part === 'object' && part !== null)
    for (const [key, value] of Array.isArray(part) ? part.entries() : Object.entries(part))
      yield* textsIn(value, [...path, key]);
}

/** Finds where a definition names one of Convoke's own keys. With `fields`, other texts are prose, such as a goal. */
export function* barredVariables(definition: object, fields?: Field[]): Iterable<Remark> {
  const whyNot = (text: string) =>
    [variableIn(text) ?? '', ...placeholdersIn(text)].map(whyBarred).find(Boolean);
  if (fields && !fields.some(({ value }) => whyNot(value))) return;
  for (const [path, text] of textsIn(definition, [])) {
    const why = whyNot(text);
    if (why && (!fields || fields.some(({ value }) => value === text))) yield fault(path, why);
  }
}
