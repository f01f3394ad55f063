import { expect, test } from '@jest/globals';
import { auditChangesOf, MAX_AUDITED_CHANGES, MAX_AUDITED_CHARS } from './audit-changes';

const changeOf = (before?: object, after?: object) =>
  auditChangesOf([{ kind: 'team', name: 't', before, after }]).changes[0];

test('only the fields that differ are kept, and an item of a list is known by its name', () => {
  const [a, b] = [
    { name: 'a', on: true },
    { name: 'b', on: true },
  ];
  expect(
    changeOf({ same: 1, cap: { usd: 5 }, list: [a, b] }, { same: 1, cap: { usd: 9 }, list: [b] }),
  ).toEqual({
    kind: 'team',
    name: 't',
    before: { 'cap.usd': 5, 'list.a.name': 'a', 'list.a.on': true },
    after: { 'cap.usd': 9 },
  });
  expect(changeOf(a, a)).toBeUndefined();
  expect(changeOf(a, undefined)).toMatchObject({ before: a, after: null });
});

test('a secret says only that it changed, wherever it stands', () => {
  const holding = (secret: string) => ({
    api_key: `sealed:1:${secret}`,
    password: secret,
    args: ['--token', `sealed:1:${secret}`, 'sealed:1:kept'],
    goal: `Fetch https://bot:${secret}@example.org/a`,
  });
  const { before, after } =
    changeOf(holding('hunter2-first'), { ...holding('hunter2-second'), token: 'env:BOT' }) ?? {};
  const shown = (word: string) => ({
    api_key: word,
    password: word,
    args: ['--token', word, '(secret)'],
    goal: `Fetch https://bot:${word}@example.org/a`,
  });
  expect([before, after]).toEqual([shown('(secret)'), { ...shown('(secret, changed)'), token: 'env:BOT' }]);
});

test('a long text is kept from where it differs, and an entry says what it had no room for', () => {
  const page = 'A line of text.\n'.repeat(5000);
  const { before, after } = changeOf({ file: `${page}old${page}` }, { file: `${page}new${page}` }) ?? {};
  expect([before?.file, after?.file]).toEqual([
    expect.stringContaining('old'),
    expect.stringContaining('new'),
  ]);

  const many = Array.from({ length: MAX_AUDITED_CHANGES + 5 }, (_, index) => ({
    kind: 'agent',
    name: `a${index}`,
    before: undefined,
    after: { page },
  }));
  const { changes, changes_left_out } = auditChangesOf(many);
  expect([changes.length, changes_left_out, changes.at(-1)?.fields_left_out]).toEqual([
    MAX_AUDITED_CHANGES,
    5,
    1,
  ]);
  expect(JSON.stringify(changes.map(({ after }) => after)).length).toBeLessThan(MAX_AUDITED_CHARS);
});
