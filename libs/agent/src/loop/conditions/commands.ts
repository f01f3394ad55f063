import { posix } from 'node:path';
import { MOUNT_POINT } from '@convoke/workspace';
import { readScript, type SimpleCommand } from './shell';
import { couldFit, fits, hasWildcard, literalStart, UNKNOWN } from './wildcards';
import { operandStarts, programOf, wrappedBy } from './wrappers';

/** A command line that holds more, with every reading of its wrappers, asks. */
const MAX_COMMANDS = 500;
const MAX_WORDS = 2000;
const MAX_READINGS = 100;

/** Keeps a space inside a word apart from one between words. No command can hold it. */
const INNER_SPACE = '\x01';

/** A glob's words, without the quotes that group them. */
const wordsOf = (glob: string): string[] =>
  (glob.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));

const lineOf = (words: string[]) => words.map((word) => word.replace(/\s/g, INNER_SPACE)).join(' ');

/** For `unless`: whether all that the command line would run is among the globs, and it does nothing besides. */
export function runsOnly(source: string, globs: string[]): boolean {
  const script = readScript(source);
  if (!script?.isPlain || script.commands.length === 0 || script.commands.length > MAX_COMMANDS) return false;
  const allowed = globs.map(wordsOf);
  return script.commands.every((command) => allowed.some((glob) => exempts(glob, command)));
}

function exempts(glob: string[], { assignments, words }: SimpleCommand): boolean {
  // A variable can make any program run code, so the glob must spell out each one.
  if (assignments.some((each, at) => each !== glob[at]) || words.length > MAX_WORDS) return false;
  const rest = glob.slice(assignments.length);
  const [name = UNKNOWN] = words;
  // Otherwise `ls*` would let `ls/../any-program` run.
  const isOtherPath = name.includes('/') && !rest[0]?.includes('/') && rest[0] !== '*';
  if (name !== rest[0] && (isOtherPath || /[\0\s]|\.\.\//.test(name))) return false;
  return fits(lineOf(rest), lineOf(words)) && !setsVariable(words) && namesWhatIsWrapped(rest, words);
}

/** `printf -v PATH …` changes what the next command is. */
const setsVariable = (words: string[]): boolean =>
  /^(printf|test|\[)$/.test(programOf(words)) &&
  words.slice(1, words[0] === 'printf' ? 2 : undefined).some((word) => /^-v|\0/.test(word));

/** `timeout 60 npm test*` says what it lets run. `timeout *`, `env*` and `sh -c *` do not. */
function namesWhatIsWrapped(glob: string[], words: string[]): boolean {
  const open = glob.findIndex(hasWildcard);
  if (open < 0) return true;
  // The words that the glob spells out, and one that it begins, as in `sudo git*` or `bash scripts/*`.
  const begun = literalStart(glob[open] ?? '');
  const spelled = words.slice(0, open + (begun ? 1 : 0));
  const pending = [words];
  for (const each of pending) {
    const { commands, scripts } = wrappedBy(each);
    if (scripts.length > 0 || pending.length > MAX_COMMANDS) return false;
    if (commands.some(([name = UNKNOWN]) => !spelled.includes(name) || name.includes('../'))) return false;
    pending.push(...commands);
  }
  return true;
}

/** For `when`: whether the command line could run something that a glob names. If that cannot be told, it could. */
export function couldRun(source: string, globs: string[]): boolean {
  const commands = allCommandsIn(source);
  if (!commands) return true;
  const wanted = globs.flatMap(globSpellings);
  const couldBeWanted = (line: string) => wanted.some((glob) => couldFit(glob, line));
  // Only the line as a whole shows a pipe, or the file of a redirection.
  const tight = (text: string) =>
    text
      .toLowerCase()
      .replace(/["'\\]/g, '')
      .replace(/\s+/g, ' ')
      .replace(/ ?([|&;<>]) ?/g, '$1')
      .trim();
  return (
    commands.some((command) => commandSpellings(command).some(couldBeWanted)) ||
    globs.some((glob) => /^\*|[|&;<>]/.test(glob) && fits(tight(glob), tight(source)))
  );
}

/** With those that wrappers run. Undefined if one of them is known only when it runs. */
function allCommandsIn(source: string): SimpleCommand[] | undefined {
  const commands = readScript(source)?.commands;
  if (!commands) return undefined;
  // The loop also reaches what it adds.
  for (const { words } of commands) {
    if (commands.length > MAX_COMMANDS || words.length > MAX_WORDS || words[0]?.includes(UNKNOWN))
      return undefined;
    const wrapped = wrappedBy(words);
    commands.push(...wrapped.commands.map((inner) => ({ assignments: [], words: inner })));
    for (const text of wrapped.scripts) {
      const script = readScript(text);
      if (!script) return undefined;
      commands.push(...script.commands);
    }
  }
  return commands;
}

const inWorkspace = (path: string) => posix.normalize(path).replace(`${MOUNT_POINT}/`, '');

/** A program is known by its name, wherever it lies, and further arguments make it no other. */
function globSpellings(glob: string): string[] {
  const [program = '', ...args] = wordsOf(glob.toLowerCase());
  const name = posix.basename(program);
  const lines = [inWorkspace(program), ...(literalStart(name) ? [name] : [])].map((each) =>
    [each, ...args].join(' '),
  );
  return [...new Set(lines)].flatMap((line) => [line, `${line} *`]);
}

/** `/usr/bin/git -C app push` is also `git push`. */
function commandSpellings({ assignments, words }: SimpleCommand): string[] {
  const [program = ''] = words;
  // Options can also stand between subcommands, as in `docker compose -f prod.yaml down`.
  const cuts = [1, 2, 3].flatMap((from) => operandStarts(words, from).map((to) => [from, to] as const));
  if (cuts.length > MAX_READINGS) return [UNKNOWN];
  const readings = [
    words.slice(1),
    ...cuts.map(([from, to]) => [...words.slice(1, from), ...words.slice(to)]),
  ];
  const names = new Set([inWorkspace(program), programOf(words)]);
  const lines = [...names].flatMap((name) => readings.map((args) => [name, ...args].join(' ')));
  // An expansion can also come to nothing, and take its space with it.
  return [...lines, ...(assignments.length > 0 ? [[...assignments, ...words].join(' ')] : [])].map((line) =>
    line.toLowerCase().replaceAll(` ${UNKNOWN}`, UNKNOWN),
  );
}
