import { posix } from 'node:path';
import { UNKNOWN } from './wildcards';

/** What a command has another program or the shell run. */
export interface Wrapped {
  /** Each way in which its arguments could be a command. */
  commands: string[][];
  /** Text that it may run as a script. `UNKNOWN` if that is not among its arguments. */
  scripts: string[];
}

const names = (text: string) => new Set(text.split(/\s+/));

/** Their options are followed by a command. */
const PREFIXES = names(`builtin busybox caffeinate chronic command corepack cross-env doas env exec fakeroot
  ionice ltrace nice nohup npx bunx pnpx uvx nsenter pkexec prlimit setpriv setsid stdbuf strace sudo time
  unbuffer unshare valgrind watch xvfb-run`);
/** These take one operand first, such as a time or a user. */
const AFTER_OPERAND = names('chroot chrt flock gosu runuser script sg ssh su taskset timeout');
/** These join their arguments into a script, or take one as an argument. */
const TAKE_SCRIPTS = names('eval flock npx runuser script sg ssh su trap watch');
/** These make a name stand for any command, or take commands from elsewhere. */
const OPAQUE = names('alias at batch bind compgen complete enable fc hash parallel');
const SHELLS = /^(r?ba|da|a|z|m?k|t?c|fi)?sh$/;
/** Package managers, with the subcommands that run any program. */
const SUBCOMMANDS = new Map([
  ...['npm', 'pnpm', 'yarn', 'bun', 'bundle'].map((name) => [name, names('exec x dlx')] as const),
  ...['uv', 'poetry', 'pipenv', 'pipx', 'conda'].map((name) => [name, names('run')] as const),
]);

export const programOf = (words: string[]): string => posix.basename(words[0] ?? '').toLowerCase();

/**
 * Where the operands could begin, after options and assignments. Which options take a value differs from program to
 * program, so both readings are kept.
 */
export function operandStarts(words: string[], from = 1): number[] {
  const starts = new Set([from]);
  for (const at of starts) {
    const word = words[at] ?? '';
    if (/^([-+]|\w+=)/.test(word)) starts.add(at + 1);
    if (/^[-+]/.test(word) && !word.includes('=') && word !== '--') starts.add(at + 2);
  }
  return [...starts].filter((at) => at < words.length && !/^[-+][^\s;|&]*$/.test(words[at] ?? ''));
}

const from = (words: string[], starts: number[]) => [...new Set(starts)].map((at) => words.slice(at));
const UNREADABLE: Wrapped = { commands: [], scripts: [UNKNOWN] };

/** An expansion among a wrapper's own arguments can bring a whole command with it. */
const expandsBefore = (words: string[], starts: number[]): boolean =>
  words
    .slice(0, starts.length > 0 ? Math.max(...starts) + 1 : undefined)
    .some((word) => word.includes(UNKNOWN));

export function wrappedBy(words: string[]): Wrapped {
  const program = programOf(words);
  const args = words.slice(1);
  const has = (option: RegExp) => args.some((arg) => option.test(arg));
  if (OPAQUE.has(program) || (/^(mapfile|readarray)$/.test(program) && has(/^-\w*C/))) return UNREADABLE;
  if (SHELLS.test(program) || program === 'source' || program === '.') return byShell(words);
  if (program === 'find') return byFind(args);
  if (program === 'xargs') return byXargs(words);
  if (program === 'env' && has(/^(-[iv0]*S|--s)/)) return UNREADABLE;
  // With no command, these start a shell that reads its input.
  if (/^(sudo|doas)$/.test(program) && /^(-\w*[si]|--shell|--login)$/.test(args[0] ?? '')) return UNREADABLE;
  if (program === 'command' && /^-[vV]$/.test(args[0] ?? '')) return { commands: [], scripts: [] };

  const first = operandStarts(words);
  const subcommands = SUBCOMMANDS.get(program);
  const skipped = first.filter((at) => AFTER_OPERAND.has(program) || subcommands?.has(words[at] ?? ''));
  const starts = [
    ...(PREFIXES.has(program) ? first : []),
    ...skipped.flatMap((at) => operandStarts(words, at + 1)),
  ];
  if (
    (subcommands ?? (PREFIXES.has(program) || AFTER_OPERAND.has(program))) &&
    expandsBefore(words, [...first, ...starts])
  )
    return UNREADABLE;
  const takesScripts =
    TAKE_SCRIPTS.has(program) || (subcommands && skipped.length > 0 && has(/^(-c|--call)/));
  if (!takesScripts) return { commands: from(words, starts), scripts: [] };
  const joined = from(words, [1, ...first, ...starts]).map((rest) => rest.join(' '));
  const single = program === 'eval' ? [] : args.map((arg) => arg.replace(/^--[\w-]+=/, ''));
  return { commands: from(words, starts), scripts: /^(eval|ssh|watch)$/.test(program) ? joined : single };
}

function byShell(words: string[]): Wrapped {
  const starts = operandStarts(words);
  if (expandsBefore(words, starts)) return UNREADABLE;
  const options = words.slice(1, Math.max(1, ...starts));
  if (options.some((word) => /^-[a-z]*c/i.test(word)))
    return { commands: [], scripts: starts.map((at) => words[at] ?? '') };
  const files = starts.map((at) => words[at] ?? '');
  // With `-o pipefail` and no file, it reads its input too.
  const mayReadInput =
    starts.length === 0 ||
    options.some((word) => /^-[a-z]*s/i.test(word)) ||
    /^[-+]\w*o$|^--(rcfile|init-file)$/i.test(words.at(-2) ?? '') ||
    files.some((file) => /(^|\/)(dev|proc)\//.test(file));
  if (mayReadInput) return words[1] === '--version' ? { commands: [], scripts: [] } : UNREADABLE;
  return { commands: from(words, starts), scripts: [] };
}

function byFind(args: string[]): Wrapped {
  // An expansion could bring an -exec of its own.
  if (args.some((arg) => arg.includes(UNKNOWN))) return UNREADABLE;
  const commands = args.flatMap((arg, at) => {
    if (!/^-(exec|ok)(dir)?$/.test(arg)) return [];
    const rest = args.slice(at + 1);
    const end = rest.findIndex((word, index) => word === ';' || (word === '+' && rest[index - 1] === '{}'));
    return [rest.slice(0, end < 0 ? undefined : end).map((word) => word.replaceAll('{}', UNKNOWN))];
  });
  return { commands, scripts: [] };
}

/** Its input becomes further arguments, or replaces a marker in them. */
function byXargs(words: string[]): Wrapped {
  const hasValue = (option = '') => /^-[0-9a-z]*[IJ]$/.test(option);
  const markers = words.slice(0, Math.max(0, ...operandStarts(words))).flatMap((word, at) => {
    const [option, attached] = /^(?:-[0-9a-z]*?[IJi]|--r[a-z]*=?)(.*)$/s.exec(word) ?? [];
    return option ? [attached || (hasValue(option) && words[at + 1]) || '{}'] : [];
  });
  const filled = (word: string) => markers.reduce((text, marker) => text.replaceAll(marker, UNKNOWN), word);
  // A marker is no command, and xargs does not replace one in the program's name.
  const starts = operandStarts(words).filter((at) => !hasValue(words[at - 1]));
  if (expandsBefore(words, starts)) return UNREADABLE;
  const commands = from(words, starts).map(([name = '', ...args]) => [name, ...args.map(filled), UNKNOWN]);
  return { commands, scripts: [] };
}
