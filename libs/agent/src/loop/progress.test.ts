import { randomUUID } from 'node:crypto';
import type { Actor } from '@convoke/domain/actors';
import { expect, test } from '@jest/globals';
import { judgeProgress } from './progress';

type Made = [tool: string, argument: string, output: string, failed?: boolean];

/** The number of the reply at which the agent is stopped, if it is within 300. */
function stopsAt(
  callsOf: (step: number) => Made[],
  background: Actor['background'] = [],
): number | undefined {
  const actor = { progress: { seen: [], stale: 0 }, background };
  for (let step = 1; step <= 300; step++)
    for (const [tool, argument, output, failed = false] of callsOf(step))
      if (
        judgeProgress(
          actor,
          { tool, step, arguments: { argument } },
          { output, failed, changedFiles: tool === 'edit_file' || argument === 'migrate' },
        ).stop
      )
        return step;
  return undefined;
}

const failingTests = (step: number): Made => ['run_command', 'npm test', `1 failed in ${step}.2s`, true];

test('an edit that is made and undone again and again is a loop, though the tests take another time each run', () => {
  expect(stopsAt((step) => [['edit_file', `${step % 2}`, 'Edited.'], failingTests(step)])).toBeLessThan(8);
});

test('new edits are no loop, even beside a test that always fails', () => {
  expect(stopsAt((step) => [failingTests(step), ['edit_file', `${step}`, 'Edited.']])).toBeUndefined();
});

test('a command whose result differs only in its numbers is a loop, unless files change meanwhile', () => {
  const curl = (step: number): Made => ['run_command', 'curl', `request ${randomUUID()}, pid ${step}`];
  expect(stopsAt((step) => [curl(step)])).toBe(41);
  expect(stopsAt((step) => [['run_command', 'migrate', `Migrated ${step}.`]])).toBeUndefined();
  expect(stopsAt((step) => [['queue__next', '', `Ticket ${step}`]])).toBeUndefined();
});

test('an agent whose every call fails is stopped, however it varies them', () => {
  expect(stopsAt((step) => [['read_file', `${step}.txt`, 'No such file.', true]])).toBe(21);
});

test('many failures in one reply count once', () => {
  const misses = (step: number) =>
    Array.from({ length: 50 }, (_, n): Made => ['read_file', `${step}/${n}`, '', true]);
  expect(stopsAt((step) => (step % 5 ? misses(step) : [['list_files', `${step}`, 'a.txt']]))).toBeUndefined();
});

test('waiting for a command in the background is given longer, and still ends', () => {
  const poll = (): Made[] => [['read_process', '1', 'Still running.']];
  expect([stopsAt(poll), stopsAt(poll, [{ id: '1', command: 'make' }])]).toEqual([9, 41]);
});
