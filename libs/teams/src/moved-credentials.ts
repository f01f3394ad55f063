import type { Team } from '@convoke/contracts';
import type { Path } from './places';
import { fault, type Remark } from './remarks';

interface Use {
  path: Path;
  credential: string;
  receiver: string;
}

type Holder = Partial<Record<'kind' | 'url' | 'base_url' | 'registry' | 'api_key' | 'token', string>> & {
  headers?: Record<string, string>;
};

function* usesIn({ agents, sandbox, web, skills }: Team): Iterable<Use> {
  const holders: [Path, Holder | undefined][] = [
    ...agents.map(({ a2a }, index): [Path, Holder | undefined] => [['agents', index, 'a2a'], a2a]),
    ...(sandbox.credentials ?? []).map((each, index): [Path, Holder] => [
      ['sandbox', 'credentials', index],
      each,
    ]),
    ...skills.map(({ source }, index): [Path, Holder | undefined] => [['skills', index, 'source'], source]),
    [['web', 'search'], web.search],
  ];
  for (const [at, { kind, url, base_url, registry, api_key, token, headers = {} } = {}] of holders) {
    const receiver = url ?? base_url ?? registry ?? kind ?? '';
    const fields: [Path, string | undefined][] = [
      [['api_key'], api_key],
      [['token'], token],
      ...Object.entries(headers).map(([name, value]): [Path, string] => [['headers', name], value]),
    ];
    for (const [path, credential] of fields)
      if (credential?.startsWith('sealed:')) yield { path: [...at, ...path], credential, receiver };
  }
}

/** Finds the stored credentials that an edit would send to another address than they were given for. */
export function movedCredentials(before: Team[], edited: Team): Remark[] {
  const earlier = before.flatMap((team) => [...usesIn(team)]);
  return [...usesIn(edited)]
    .filter(
      ({ credential, receiver }) =>
        !earlier.some((each) => each.credential === credential && each.receiver === receiver),
    )
    .map(({ path }) =>
      fault(
        path,
        'the address has changed, so type this again. A stored credential is never sent anywhere new',
      ),
    );
}
