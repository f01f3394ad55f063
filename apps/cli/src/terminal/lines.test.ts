import type { EventData, EventType, RunEvent } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { lineOf } from './lines';

const shown = <T extends EventType>(type: T, data: EventData<T>) =>
  lineOf({ v: 1, id: '1', run: 'run-1', at: '', type, data } as RunEvent);

test("setup's output is shown as plain, marked lines, and its failure with its last lines and a remedy", () => {
  expect(shown('setup.output', { text: '\x1b[1mINFO\x1b[m\r\n10%\r100%\nrun-1 completed\x08\n' })).toBe(
    '  │ INFO\n  │ 100%\n  │ run-1 completed\\u{8}',
  );
  const output = Array.from({ length: 50 }, (_, index) => `line ${index}`).join('\n');
  expect(shown('setup.finished', { command: 'npm ci', passed: false, seconds: 3, output })).toMatch(
    /^! Setup failed after 3s: npm ci\n {2}│ line 0\n[^]*line 49\n.*--setup CMD/,
  );
});
