import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { program } from '../program';
import { withStandardFlags } from './flags';

test.each([
  ['run -team a.yaml -task=x -deliver', 'run --team a.yaml --task=x --deliver'],
  ['run --deliver=false --json=true', 'run --json'],
  ['approvals approve -checkpoint c.json -all=1', 'approvals approve --checkpoint c.json --all'],
  ['serve -deliver=false', 'serve --deliver=false'],
  ['run --deliver=perhaps -nonsense', 'run --deliver=perhaps -nonsense'],
  ['runs message run-1 -- -json', 'runs message run-1 -- -json'],
])('"%s" is read as "%s"', (typed, read) => {
  expect(withStandardFlags(program, typed.split(' '))).toEqual(read.split(' '));
});

test("a flag's value is never rewritten, however much it looks like a flag", () => {
  const value = fc.oneof(fc.string(), fc.constantFrom('-team', '--json=false', '--', '-deliver'));
  fc.assert(
    fc.property(value, (task) => {
      const args = ['run', '--task', task, '--json'];
      expect(withStandardFlags(program, args)).toEqual(args);
    }),
    { seed: 3 },
  );
});
