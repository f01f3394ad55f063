import type { ToolCall } from '@convoke/contracts';
import { expect, it } from '@jest/globals';
import { replyFault } from './reply-faults';
import type { ModelReply } from './request';

const CALL = '{"name": "write_file", "arguments": {"path": "a"}}';
const realCall = { id: 'a', name: 'write_file', arguments: '{}' };

const faultOf = (text: string, finish: ModelReply['finish'] = 'stop', calls: ToolCall[] = []) =>
  replyFault(
    {
      ok: true,
      message: { role: 'assistant', text, calls },
      usage: { input_tokens: 1, cached_tokens: 0, output_tokens: 1 },
      finish,
      responseModel: 'm',
    },
    ['write_file'],
  );

it.each([
  CALL,
  `[${CALL}]`,
  JSON.stringify(JSON.parse(CALL), null, 2),
  `I will write it now.\n${CALL}`,
  `\`\`\`json\n${CALL}\n\`\`\``,
  `<tool_call>${CALL}</tool_call>`,
  '<function=write_file>{"path": "a"}</function>',
  'write_file(path="a")',
])('does not take a tool call written as text for a result: %j', (text) => {
  expect(faultOf(text)).toContain('You wrote a tool call as text');
});

it.each([
  `The request looks like \`${CALL}\`.`,
  `Send this:\n\`\`\`json\n${CALL}\n\`\`\`\nIt writes a file.`,
  '{"name": "Ada", "arguments": ["for", "against"]}',
  'Models of that family write `<tool_call>` first.',
  'I used write_file (twice).',
])('accepts an answer that only quotes a call or holds other JSON: %j', (text) => {
  expect(faultOf(text)).toBeNull();
});

it('accepts real calls with no text, and refuses a reply with neither', () => {
  expect(faultOf('', 'stop', [realCall])).toBeNull();
  expect(faultOf(' \n')).toContain('empty');
});

it('lets no call run from a reply that was cut off or filtered', () => {
  expect(faultOf('', 'length', [realCall])).toContain('cut off');
  expect(faultOf('', 'filtered', [realCall])).toContain('content filter');
});
