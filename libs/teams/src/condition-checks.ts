import { kindOfArgument, type ArgumentTest, type Team } from '@convoke/contracts';
import picomatch from 'picomatch';
import { formatPath, type Path } from './places';
import { fault, warn, type Remark } from './remarks';
import { quote, suggest } from './spelling';
import { TOOL_ARGUMENTS, TOOL_NAMES } from './tool-names';

/** What an outside agent's requests for permission have besides. */
const OUTSIDE_ARGUMENTS: Record<string, string[]> = {
  run_command: ['cwd', 'description'],
  write_file: ['old', 'new'],
};

/** Refuses a `when` or an `unless` that would not do what it seems to. */
export function* checkConditions(team: Team): Iterable<Remark> {
  for (const [index, rule] of team.approvals.entries()) {
    const known = argumentsOf(team, rule.tool);
    for (const side of ['when', 'unless'] as const) {
      if (!rule[side]) continue;
      const [place, tests] = [['approvals', index, side], Object.entries(rule[side])];
      if (tests.length === 0)
        yield fault(
          place,
          `${formatPath(place)} is empty; name an argument, as in {command: "npm test*"}, or delete it`,
        );
      for (const [name, test] of tests) {
        const path = [...place, name];
        if (known && !known.includes(name)) {
          const advice = known.length > 0 ? suggest(name, known) : `delete "${side}"`;
          yield fault(path, `${formatPath(place)}: ${rule.tool} has no argument ${quote(name)}; ${advice}`);
        }
        yield* checkTest(path, name, test);
      }
    }
  }
}

/** Undefined if the rule may be for an MCP server's tool, whose arguments only that server knows. */
function argumentsOf({ mcp_servers, agents, teammates }: Team, pattern: string): string[] | undefined {
  const tools = TOOL_NAMES.filter((tool) => picomatch.isMatch(tool, pattern, { nocase: true }));
  if (tools.length === 0 || (mcp_servers.length > 0 && picomatch.scan(pattern).isGlob)) return undefined;
  const tables = [
    TOOL_ARGUMENTS,
    ...([...agents, teammates].some((each) => each?.acp) ? [OUTSIDE_ARGUMENTS] : []),
  ];
  return [...new Set(tools.flatMap((tool) => tables.flatMap((table) => table[tool] ?? [])))];
}

function* checkTest(path: Path, name: string, test: ArgumentTest): Iterable<Remark> {
  const [subject, kind] = [formatPath(path), kindOfArgument(name)];
  if (Object.keys(typeof test === 'object' ? test : [test]).length === 0)
    yield fault(path, `${subject} is empty; give it a glob, a list of globs, or above or below`);
  if (typeof test === 'object' && !Array.isArray(test)) {
    const { above = -Infinity, below = Infinity } = test;
    if (above >= below)
      yield fault(
        path,
        `${subject}: no number is above ${above} and below ${below}; for either, write two rules`,
      );
    return;
  }
  for (const glob of [test].flat().map(String)) {
    const of = `${subject}: ${quote(glob)}`;
    if (glob.startsWith('!')) yield fault(path, `${of} is not a negation; use "when" and "unless" for that`);
    else if (/^[<>]=?\s*-?\d/.test(glob))
      yield fault(path, `${of} is read as text; compare numbers as in {above: 100} or {below: 100}`);
    else if (kind !== 'path' && /\{[^{}\s"]*,[^{}"]*\}/.test(glob))
      yield fault(path, `${of} has braces, and only * and ? are wildcards here; list each choice by itself`);
    else if (kind === 'command' && /[|&;<>]/.test(glob.replace(/"[^"]*"|'[^']*'/g, '')))
      yield warn(
        path,
        `${of} is more than one simple command, and each is judged by itself; list them apart`,
      );
  }
}
