import { join } from 'node:path';
import type { StoredPack } from '@convoke/contracts';
import { tempFolder, tempRepository } from '@convoke/testing';
import { openBlobStore } from '@convoke/workspace';
import { expect, test } from '@jest/globals';
import { chooseStart } from './follow-up';
import { Objects } from './objects';

/** A repository whose branch `work` is what an earlier run made of `main`. */
async function afterOneRun(ref?: string) {
  const repo = await tempRepository({ base: '' });
  await repo.commit({ regretted: '' });
  const known = await repo.git('rev-parse', 'HEAD');
  await repo.git('switch', '--create', 'work');
  await repo.commit({ one: '1\n' }, 'Work');
  const tip = await repo.git('rev-parse', 'HEAD');
  await repo.git('switch', 'main');
  const at = (folder: string) => new Objects(folder, openBlobStore({ folder: repo.folder }), '');
  const objects = at(join(repo.folder, '.git'));
  const choose = async (fields: Partial<StoredPack> = {}) => {
    const trial = at(tempFolder());
    const source = { commit: await repo.git('rev-parse', 'HEAD'), pack: '', ...fields };
    const earlier = { objects, source: { commit: known, pack: '', ref }, known, tip, approved: false };
    return { ...(await chooseStart(trial, { objects, source }, earlier)), git: trial.git };
  };
  return { ...repo, tip, choose };
}

const INCLUDED = {
  from: 'theirs',
  note: expect.stringContaining("which has this conversation's earlier work"),
};

test("starts from the caller's commit once that has the work, squashed, changed since or merged", async () => {
  const { git, commit, choose } = await afterOneRun();
  await commit({ one: '1\n', mine: '' }, 'Squash');
  expect(await choose()).toMatchObject(INCLUDED);
  await commit({ one: 'Changed since\n' });
  expect(await choose()).toMatchObject(INCLUDED);
  await git('merge', '--strategy=ours', 'work');
  expect(await choose()).toMatchObject(INCLUDED);
});

test('brings back no commit that the caller has rewritten away', async () => {
  const { git, commit, choose } = await afterOneRun();
  await git('reset', '--hard', 'HEAD^');
  await commit({ mine: '' });
  const start = await choose();
  const tip = start.from === 'both' ? start.commit : '';
  expect(await start.git.text(['log', '--format=', '--name-only', tip])).toBe('one\nmine\nbase');
});

test('starts afresh for another ref, unless that is the same commit, and keeps to the earlier ref when none is named', async () => {
  const { commit, choose, tip } = await afterOneRun('release');
  expect(await choose({ ref: 'main' })).toMatchObject({ from: 'both', commit: tip });
  await commit({ mine: '' });
  expect(await choose({ ref: 'main' })).toMatchObject({
    from: 'theirs',
    note: expect.stringMatching(/afresh .* another ref, main/),
  });
  expect(await choose()).toMatchObject({
    from: 'earlier',
    note: expect.stringContaining('began at release'),
  });
});
