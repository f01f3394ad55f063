import type { Message } from '@convoke/contracts';
import type { Summary } from '@convoke/domain/actors';
import { callModel, resolveModel } from '@convoke/models';
import { startFakeModel } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { clipToFit, inWireOrder, joinUserMessages, summarize, summaryMessages, tokensIn } from './history';

/** A reply's calls are answered in any order, with messages in between, and some never: those were cancelled. */
const stepArbitrary = fc.record({
  answered: fc.array(fc.boolean(), { maxLength: 3 }),
  reversed: fc.boolean(),
  interrupted: fc.boolean(),
});

function transcriptOf(steps: { answered: boolean[]; reversed: boolean; interrupted: boolean }[]): Message[] {
  const rest = steps.flatMap(({ answered, reversed, interrupted }, step): Message[] => {
    const calls = answered.map((_, n) => ({ id: `c${step}-${n}`, name: 'read_file', arguments: '{}' }));
    const results = calls
      .filter((_, n) => answered[n])
      .map(({ id }): Message => ({ role: 'tool', call_id: id, text: 'result '.repeat(80) }));
    const note: Message[] =
      interrupted || calls.length === 0 ? [{ role: 'user', text: `Rule ${step}.`, pinned: true }] : [];
    return [
      { role: 'assistant', text: 'Next.', calls },
      ...note,
      ...(reversed ? results.reverse() : results),
    ];
  });
  return [{ role: 'user', text: 'The goal.', pinned: true }, ...rest];
}

test('a strict server accepts a history that is compacted at every possible point, cancelled calls included', async () => {
  const server = await startFakeModel({ solo: () => 'Done.' });
  const spec = await resolveModel(
    'own/model',
    { own: { kind: 'openai-compatible', base_url: server.url } },
    {},
  );
  const options = { signal: new AbortController().signal, secrets: { resolve: String, redact: String } };
  const fixed = {
    system: 'You are "solo".',
    tools: [],
    maxOutputTokens: 100,
    cacheKey: 'key',
    openCalls: [],
    agent: 'solo',
    step: 0,
    members: [],
  };

  const property = fc.asyncProperty(
    fc.array(stepArbitrary, { minLength: 1, maxLength: 5 }),
    fc.integer({ min: 50, max: 2000 }),
    async (steps, room) => {
      const transcript = transcriptOf(steps);
      const pinned = transcript.flatMap((message) => (message.role === 'user' ? [message.text] : []));
      for (let cut = 1; cut < transcript.length; cut++) {
        const summary = summaryMessages(summarize(undefined, transcript.slice(0, cut), '', room));
        const messages = joinUserMessages(
          clipToFit([...summary, ...inWireOrder(transcript.slice(cut))], room),
        );
        expect(await callModel(spec, { ...fixed, messages }, options)).toMatchObject({ ok: true });
        for (const text of pinned) expect(server.requests.at(-1)?.all).toContain(text);
      }
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 40 }).finally(server.stop);
});

test("a summary keeps the present task and a human's latest words, and stops growing however many there are", () => {
  const pinned = (text: string): Message => ({ role: 'user', text, pinned: true });
  const remark = (n: number) => `Message from ann (a human):\nRule ${n}. ${'Mind this. '.repeat(20)}`;
  const room = 8000;
  let summary: Summary = summarize(
    undefined,
    [pinned('An old task.'), pinned('The present task.')],
    '',
    room,
  );
  for (let n = 1; n <= 500; n++) summary = summarize(summary, [pinned(remark(n))], '', room);

  expect(summary.pinned[0]).toBe('The present task.');
  expect(summary.pinned.slice(-20)).toEqual(Array.from({ length: 20 }, (_, at) => remark(481 + at)));
  expect(summary.digest.at(-1)).toContain(`Rule ${501 - summary.pinned.length}.`);
  expect(tokensIn(summaryMessages(summary))).toBeLessThan(room / 2);
});
