import { listOf, Problem } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { Files, loadManifest, treeOf } from '@convoke/workspace';
import { z } from 'zod';
import { readPage, wholeNumber } from './files/reading';
import { defineTool, EVERY_ROLE, type Identity } from './tool';

const MAX_LISTED_FILES = 100;

/** The model reads names and descriptions here, and the rest only when it needs it. */
export const describeSkills = ({ actor }: Identity): string[] =>
  actor.skills.length > 0
    ? [
        'Your skills. Before work that one of them covers, read it with load_skill and follow it:',
        ...actor.skills.map(({ name, description }) => `- ${name}: ${description}`),
      ]
    : [];

export const loadSkill = defineTool({
  name: 'load_skill',
  description: "Read a skill's instructions, or one of its files.",
  schema: z.object({
    name: z.string(),
    file: z.string().optional(),
    line: wholeNumber,
    column: wholeNumber,
  }),
  effect: 'read',
  roles: EVERY_ROLE,
  when: ({ actor }) => actor.skills.length > 0,
  outside: true,
  repeatable: true,
  async run({ name, file, ...range }, context) {
    const { skills } = context.actor;
    const skill = skills.find((each) => each.name === name.trim().toLowerCase());
    if (!skill)
      throw new Problem(
        'not_found',
        `You have no skill "${name}". Yours are: ${skills.map((each) => each.name).join(', ')}.`,
      );
    const { store } = await context.files();
    const entries = await loadManifest(store, skill.manifest);
    const files = new Files({ tree: treeOf(entries), version: 0, store, prefix: '', maxFileBytes: 0 });
    if (file) return readPage(files, file, range);
    const pages = await Promise.all(
      skill.entrypoints.map(async (path) => (await readPage(files, path, range)).output),
    );
    const others = [...entries.keys()].filter(
      (path) => !skill.entrypoints.includes(path) && !/^skill\.ya?ml$/i.test(path),
    );
    const scripts = matchesTool(context.agent.allowed_tools, 'run_command')
      ? ` Commands find them under $SKILLS/${skill.name}/.`
      : '';
    if (others.length > 0)
      pages.push(
        `Its other files, which load_skill reads with "file": ${listOf(others, MAX_LISTED_FILES)}.${scripts}`,
      );
    return { output: pages.join('\n\n') };
  },
});
