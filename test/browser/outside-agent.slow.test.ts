import { expect, test } from '@jest/globals';
import { outsider, teamWith } from '../acp/outsiders';
import { atEnd } from '../support/clean-up';
import { delegate, echo } from '../support/plays';
import { LEAD, Stack } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

test("a run's page shows an outside agent's words as text, and its unasked changes as a diff to approve", async () => {
  const browser = await launchBrowser();
  atEnd(() => browser.close());
  const coder = outsider('coder', ({ update, sh }) => {
    update({
      sessionUpdate: 'agent_message_chunk',
      content: { type: 'text', text: '<b>Reading</b> first.' },
    });
    update({
      sessionUpdate: 'tool_call',
      toolCallId: '1',
      kind: 'read',
      title: 'notes.md',
      status: 'completed',
    });
    return sh('echo mended | tee code.txt');
  });
  const team = teamWith([LEAD, coder], { approvals: [{ tool: 'write_file' }] });
  const { api } = await Stack.start(team, { lead: [delegate('coder', 'Mend it.'), echo] });
  const id = await api.start('Mend the code.');
  const visitor = await Visitor.arrive(browser, api);
  await visitor.go('Runs', 'Mend the code.');

  await visitor.sees('coder changed a file without asking, which the rule on write_file may cover');
  expect(await visitor.page.locator('.approval .added').allTextContents()).toContain('+mended\n');
  await visitor.sees('<b>Reading</b> first.');
  await visitor.sees('read, as it reports');
  await visitor.inspect('unasked-changes');
  await visitor.press('Approve');
  await visitor.sees('answered');
  await api.ended(id);
  expect(await api.file(id, 'code.txt')).toBe('mended\n');
});
