// Writes what follows from the catalogue of tools. With --check, it only fails if a file is out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOGUE, definitionOf, type ToolDeclaration } from '@convoke/agent';
import { format, resolveConfig } from 'prettier';
import { root } from '../root';

const declared: ToolDeclaration[] = Object.values(CATALOGUE).flat();
/** A tool that is declared in several variants is shown by its first. */
const tools = declared.filter((tool) => declared.find(({ name }) => name === tool.name) === tool);

const parametersOf = (tool: ToolDeclaration) =>
  definitionOf(tool).parameters as { properties?: object; required?: string[] };

/** Each tool's arguments, in any of its variants. */
const argumentNames = tools.map(({ name }): [string, string[]] => {
  const variants = declared.filter((each) => each.name === name);
  return [name, [...new Set(variants.flatMap((each) => Object.keys(parametersOf(each).properties ?? {})))]];
});

function rowOf(tool: ToolDeclaration): string {
  const { properties = {}, required = [] } = parametersOf(tool);
  const args = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  const cells = [
    `\`${tool.name} {${args.join(', ')}}\``,
    tool.roles.length === 4 ? 'all' : tool.roles.join(', '),
    tool.effect,
    tool.grant ? `\`${tool.grant}\`` : '',
    tool.description,
  ];
  return `| ${cells.join(' | ')} |`;
}

const FILES = {
  'libs/teams/src/tool-names.ts': `// Written by \`npm run catalogue\` from libs/agent/src/tools/catalogue.ts.

/** The built-in tools, with their arguments. A team may also name an MCP server's, as \`<server>__<tool>\`. */
export const TOOL_ARGUMENTS: Record<string, string[]> = ${JSON.stringify(Object.fromEntries(argumentNames.sort()))};

export const TOOL_NAMES = Object.keys(TOOL_ARGUMENTS);
`,
  'docs/tool-catalogue.md': `# Tool catalogue

<!-- Written by \`npm run catalogue\` from libs/agent/src/tools/catalogue.ts. -->

Every built-in tool. An agent is offered those of its kind that it can use: the tools for teammates' worktrees need a repository, and \`recall\` needs memory. A grant is a name in its \`allowed_tools\`. A tool that writes runs alone and in order, and waits for any plan's approval. [Tools](tools.md) and [the board](board.md) say more.

| Tool | Kinds of agent | Effect | Grant | What the model is told |
|---|---|---|---|---|
${tools.map(rowOf).join('\n')}
`,
};

for (const [name, text] of Object.entries(FILES)) {
  const path = join(root, name);
  const wanted = name.endsWith('.ts')
    ? await format(text, { ...(await resolveConfig(path)), filepath: path })
    : text;
  if (!process.argv.includes('--check')) await writeFile(path, wanted);
  else if ((await readFile(path, 'utf8')) !== wanted) {
    console.error(`${name} is out of date. Run \`npm run catalogue\`.`);
    process.exitCode = 1;
  }
}
