import type { Draft, RunEvent } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { ReplyStream } from './reply-stream';

const draft = (text: string, step = 0): Draft => ({ type: 'draft', run: 'run', data: { step, text } });
const reply = (text: string, step = 0, task: string | null = null) =>
  ({ type: 'model.replied', data: { step, text, task } }) as RunEvent;

test.each<[string, (Draft | RunEvent)[], string[]]>([
  ['the reply gives what no draft did', [draft('Bo'), draft('Both '), reply('Both in')], ['Bo', 'th ', 'in']],
  ['a draft that trails its reply is ignored', [reply('Both in'), draft('Bot')], ['Both in']],
  [
    'so is one that trails a later step',
    [reply('One'), draft('Tw', 1), draft('On'), reply('Two', 1)],
    ['One', 'Tw', 'o'],
  ],
  ["a worker's reply is left out", [reply('Mine', 0, 't1'), reply('Done')], ['Done']],
  ['a call made again is sent whole', [draft('Lost'), draft('Fo'), reply('Found')], ['Lost', '\n\nFound']],
])('%s', (_, events, chunks) => {
  const stream = new ReplyStream();
  expect(events.map((event) => stream.take(event)).filter(Boolean)).toEqual(chunks);
});

test.each<[string, (Draft | RunEvent)[], string]>([
  ['nothing came by', [], 'Both in'],
  ['only a draft did', [draft('Bo')], 'th in'],
  ['the reply did', [reply('Both in\n')], ''],
])('the end gives what is missing of the answer when %s', (_, events, rest) => {
  const stream = new ReplyStream();
  events.forEach((event) => stream.take(event));
  expect(stream.end('Both in')).toBe(rest);
});
