import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, Problem, shellWord, type SkillSource } from '@convoke/contracts';
import type { Args } from '@convoke/sdk';
import { describeSkill, readSkillAt } from '@convoke/skills';
import { Command, Option } from 'commander';
import { Api } from '../client/api';
import { uploadSkill } from '../client/skills';
import { commandVariables } from '../start/env-files';
import { brief, CONVOKE, print, printJson, say, table } from '../terminal/output';

type InstallOptions = Partial<
  Record<'name' | 'version' | 'path' | 'url' | 'ref' | 'registry' | 'tokenEnv' | 'agent' | 'team', string>
> & {
  source?: SkillSource['type'];
} & Common;
type Common = { json?: boolean };

const FLAGS_OF = {
  local: ['path'],
  git: ['url', 'ref', 'path', 'version', 'token-env'],
  registry: ['registry', 'version', 'token-env'],
};

export function addSkills(program: Command): void {
  const skills = program.command('skills').description('install and find skills');
  const command = (name: string, description: string) =>
    skills
      .command(name)
      .description(description)

      .option('--json', 'print JSON');
  command('install', 'install a skill from a folder, a ZIP, git or a registry')
    .argument('[what]', 'a folder, a ZIP, or the name of a bundled skill')
    .option('--name <name>')
    .option('--version <range>')
    .addOption(
      new Option('--source <type>', 'by default, what the other options imply').choices([
        'local',
        'git',
        'registry',
      ]),
    )
    .option('--path <path>', 'a folder or a ZIP; for git, the folder in the repository')
    .option('--url <url>', 'a git repository')
    .option('--ref <ref>', 'its branch, tag or commit')
    .option('--registry <url>', "another Convoke's address")
    .option('--token-env <name>', 'the variable that holds your token for it')
    .option('--agent <name>', 'give it to this agent of an applied team')
    .option('--team <name>', "that agent's team")
    .action(install);
  command('scaffold', 'start a skill of your own')
    .requiredOption('--name <name>')
    .option('--dir <folder>', 'by default, skills/<name>')
    .option('--description <text>')
    .action(scaffold);
  command('search', 'search the installed and the bundled skills')
    .argument('[words...]')
    .option('--query <words>')
    .action((words: string[], options: Common & { query?: string }) =>
      list({ bundled: true, query: options.query ?? words.join(' ') }, options),
    );
  command('list', 'the installed skills').action((options: Common) => list({}, options));
  command('pin', 'give new runs this version of a skill, or with none the newest again')
    .argument('<name>')
    .argument('[version]')
    .action(pin);
}

async function pin(name: string, version: string | undefined, { json }: Common): Promise<void> {
  await Api.use<unknown>((api) =>
    version !== undefined
      ? api.call('PUT /v1/skills/:name/pin', { name, body: { version } })
      : api.call('DELETE /v1/skills/:name/pin', { name }),
  );
  return json
    ? printJson({ name, pinned: version ?? null })
    : say(`New runs get ${version ?? 'the newest version'} of ${name}.`);
}

async function install(what: string | undefined, options: InstallOptions): Promise<void> {
  const { url, ref, registry, tokenEnv, version, agent, team } = options;
  const isPath = what !== undefined && (/[/\\]|\.zip$/i.test(what) || existsSync(what));
  const path = options.path ?? (isPath ? what : undefined);
  const name = options.name ?? (isPath ? undefined : what);
  const type = options.source ?? (url ? 'git' : path ? 'local' : 'registry');
  const missing = type === 'local' ? !path && '--path' : !name ? '--name' : type === 'git' && !url && '--url';
  if (missing) throw new Problem('invalid', `A skill from a ${type} source needs ${missing}.`);
  const stray = Object.entries({ path, url, ref, version, registry, 'token-env': tokenEnv }).find(
    ([flag, value]) => value && !FLAGS_OF[type].includes(flag),
  );
  if (stray)
    throw new Problem('invalid', `A skill from a ${type} source takes no --${stray[0]}. Leave it out.`);
  const files = type === 'local' ? await readSkillAt(path as string) : undefined;
  if (files && describeSkill(files).name !== (name?.toLowerCase() ?? describeSkill(files).name))
    throw new Problem('invalid', `${path} holds skill "${describeSkill(files).name}", not "${name}".`);
  const holder = { agent: agent || undefined, team: team || undefined };
  const source = {
    type,
    path,
    url: url && existsSync(url) ? resolve(url) : url,
    ref,
    registry,
    token: tokenEnv && commandVariables().find(tokenEnv)?.value,
  };
  const skill = await Api.use((api) =>
    files
      ? uploadSkill(api, files, holder)
      : api.call('POST /v1/skills', { ...holder, body: { name: name as string, version, source } }),
  );
  return options.json
    ? printJson(skill)
    : print(`Installed ${skill.name} ${skill.version}${agent ? `, for ${agent}` : ''}.`);
}

async function scaffold({
  name,
  dir = join('skills', name),
  description,
  json,
}: Common & { name: string; dir?: string; description?: string }): Promise<void> {
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name) || name.length > 64)
    throw new Problem(
      'invalid',
      "A skill's name takes up to 64 small letters and digits, with single hyphens between them.",
    );
  const path = join(dir, 'SKILL.md');
  const text = [
    '---',
    `name: ${name}`,
    `description: ${JSON.stringify(description || 'Say what this skill does, and when an agent should use it.')}`,
    '---',
    '',
    'Write the steps to follow here. Put long reference material in references/ and programs in scripts/, and name them.',
    '',
  ];
  try {
    await mkdir(dir, { recursive: true });
    await writeFile(path, text.join('\n'), { flag: 'wx' });
  } catch (error) {
    throw new Problem(
      'invalid',
      existsSync(path)
        ? `${path} is already there. Choose another --dir.`
        : `Cannot write ${path}: ${messageOf(error)}`,
    );
  }
  return json
    ? printJson({ path })
    : print(`Wrote ${path}. Edit it, and then: ${CONVOKE} skills install ${shellWord(`${dir}/`)}`);
}

async function list(filter: Args<'GET /v1/skills'>, options: Common): Promise<void> {
  const skills = await Api.use((api) => api.list('GET /v1/skills', 'skills', filter));
  if (options.json) return printJson(skills);
  if (skills.length === 0)
    return say(`No skill was found. \`${CONVOKE} skills search\` shows the bundled ones.`);
  const rows = skills.map(({ name, version, origins, installed_at, description }) => [
    name,
    version ?? '',
    installed_at ? brief(origins.join(', '), 40) : 'bundled, not installed',
    brief(description, 80),
  ]);
  print(table([['NAME', 'VERSION', 'FROM', 'DESCRIPTION'], ...rows]));
}
