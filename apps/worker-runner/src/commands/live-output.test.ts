import { expect, test } from '@jest/globals';
import { LiveOutput } from './live-output';

const KEY = 'sk-0123456789abcdef';

function sentAfter(...chunks: string[]): string[] {
  const sent: string[] = [];
  const live = new LiveOutput(
    (text) => text.replaceAll(KEY, '[redacted]'),
    (text) => sent.push(text),
  );
  for (const chunk of chunks) {
    live.add(Buffer.from(chunk));
    live.flush();
  }
  live.stop();
  return sent;
}

test('sends no part of a credential that comes in two pieces, or has a colour inside it', () => {
  expect(sentAfter(`one\n${KEY.slice(0, 12)}`, `\u001b[1m${KEY.slice(12)}\n`)).toEqual([
    'one',
    'one\n[redacted]',
  ]);
});

test('sends no part of a credential that the start of what is kept cuts through', () => {
  expect(sentAfter(`${KEY}${'x'.repeat(31_985)}\nend\n`)).toEqual(['end']);
});

test('sends the last lines of a flood, within its limit', () => {
  const [text = ''] = sentAfter(`${`${'y'.repeat(1000)}\n`.repeat(5000)}last\n`);
  expect(text.length).toBeLessThanOrEqual(8000);
  expect(text).toMatch(/^y[^]*\nlast$/);
});

test('shows a progress bar as it last stood', () => {
  expect(sentAfter('start\r\n10%\r50%\r90')).toEqual(['start\n50%']);
});

test('repeats unchanged output now and then, for a watcher who comes late', () => {
  expect(sentAfter('one\n', '', '', '', '')).toEqual(['one', 'one']);
});

test('sends no binary output, in which a credential in UTF-16 would be readable and not masked', () => {
  expect(sentAfter(Buffer.from(`key=${KEY}\n`, 'utf16le').toString())).toEqual([]);
});
