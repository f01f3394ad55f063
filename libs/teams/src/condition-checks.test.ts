import { expect, it } from '@jest/globals';
import { parseTeamFile } from './parse';

const parse = (rule: string) =>
  parseTeamFile(`name: t\nagents: [{name: a}]\napprovals:\n  - {${rule}}`, 'team.yaml');

it('reads globs, lists and numbers, as leniently as the rest', () => {
  const { team, warnings } = parse(
    'tool: bank__pay, When: {amount: {Above: "1_000"}, to: [007, b]}, unless: {memo: a*}',
  );
  expect(warnings).toEqual([]);
  expect(team.approvals).toMatchObject([
    { when: { amount: { above: 1000 }, to: ['007', 'b'] }, unless: { memo: 'a*' } },
  ]);
});

it.each([
  ['tool: run_command, when: {comand: a}', /:4:32: .*has no argument "comand"; did you mean "command"/],
  ['tool: "*_file", unless: {url: a}', /has no argument "url"; use one of path/],
  ['tool: run_command, unless: {}', /approvals\[0\].unless is empty/],
  ['tool: run_command, when: null', /approvals\[0\].when is empty/],
  ['tool: run_command, unless: "npm test"', /must be a mapping/],
  ['tool: run_command, unless: {command: []}', /unless.command is empty/],
  ['tool: a__b, unless: {to: a, memo: ""}', /unless.memo must not be empty/],
  ['tool: a__b, unless: {to: a, memo: null}', /unless.memo/],
  ['tool: a__b, when: {amount: {over: 1}}', /unknown key "over"/],
  ['tool: a__b, when: {amount: {above: many}}', /amount.above must be a number/],
  ['tool: a__b, when: {amount: {above: 9, below: 1}}', /no number is above 9 and below 1/],
  ['tool: a__b, when: {amount: "> 100"}', /as in \{above: 100\}/],
  ['tool: write_file, when: {path: "!docs/**"}', /not a negation/],
  ['tool: run_command, when: {command: "git {push,pull}*"}', /has braces/],
])('refuses a condition that would not do what it seems to: %s', (rule, expected) => {
  expect(() => parse(rule)).toThrow(expected);
});

it('warns of a glob that spans several commands', () => {
  expect(parse('tool: run_command, unless: {command: "cd a && npm test"}').warnings).toEqual([
    expect.stringContaining('each is judged by itself'),
  ]);
});
