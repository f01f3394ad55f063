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
/** These take a script as an argument, or join their arguments into one. */
const JOIN_SCRIPTS = names('eval ssh watch');
const TAKE_SCRIPTS = new Set([...JOIN_SCRIPTS, ...names('flock npx runuser script sg su trap')]);
/** With no command, these start a shell that reads its input. */
const START_SHELLS = names('chroot fakeroot nsenter runuser script sg ssh su unshare');
/** These make a name stand for any command, or take commands from elsewhere. */
const OPAQUE = names('alias at batch bind compgen complete enable fc hash parallel');
/** So do these with such an option. */
const OPAQUE_OPTIONS = new Map([
  ['env', /^(-[iv0]*S|--s)/],
  ...['sudo', 'doas'].map((name) => [name, /^-(\w*[si]|-shell|-login)$/] as const),
  ...['mapfile', 'readarray'].map((name) => [name, /^-\w*C/] as const),
]);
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
const NOTHING: Wrapped = { commands: [], scripts: [] };
const UNREADABLE: Wrapped = { commands: [], scripts: [UNKNOWN] };

/** An expansion among a wrapper's own arguments can bring a whole command with it. */
const expandsBefore = (words: string[], starts: number[]): boolean =>
  words
    .slice(0, starts.length > 0 ? Math.max(...starts) + 1 : undefined)
    .some((word) => word.includes(UNKNOWN));

export function wrappedBy(words: string[]): Wrapped {
  const program = programOf(words);
  if (OPAQUE.has(program)) return UNREADABLE;
  if (SHELLS.test(program) || program === 'source' || program === '.') return byShell(words);
  if (program === 'find') return byFind(words.slice(1));
  if (program === 'xargs') return byXargs(words);
  if (program === 'command' && /^-[vV]$/.test(words[1] ?? '')) return NOTHING;
  const isWrapper = [PREFIXES, AFTER_OPERAND, TAKE_SCRIPTS, SUBCOMMANDS, OPAQUE_OPTIONS].some((each) =>
    each.has(program),
  );
  return isWrapper ? byWrapper(program, words) : NOTHING;
}

function byWrapper(program: string, words: string[]): Wrapped {
  const first = operandStarts(words);
  const operands = first.filter(
    (at) => AFTER_OPERAND.has(program) || SUBCOMMANDS.get(program)?.has(words[at] ?? ''),
  );
  const starts = [
    ...(PREFIXES.has(program) ? first : []),
    ...operands.flatMap((at) => operandStarts(words, at + 1)),
  ];
  // After an option, what looks like the command may be that option's value, with only further options to follow.
  const last = Math.max(0, ...starts);
  const own = words.slice(1, last === 0 || words[last - 1]?.startsWith('-') ? undefined : last);
  const isOpaque =
    expandsBefore(words, [...first, ...starts]) ||
    own.some((word) => OPAQUE_OPTIONS.get(program)?.test(word)) ||
    (START_SHELLS.has(program) && starts.length === 0);
  if (isOpaque) return UNREADABLE;

  const commands = from(words, starts);
  if (JOIN_SCRIPTS.has(program))
    return { commands, scripts: from(words, [1, ...first, ...starts]).map((rest) => rest.join(' ')) };
  const takesScripts =
    TAKE_SCRIPTS.has(program) ||
    (operands.length > 0 && SUBCOMMANDS.has(program) && own.some((word) => /^(-c|--call)/.test(word)));
  return {
    commands,
    scripts: takesScripts ? words.slice(1).map((word) => word.replace(/^--[\w-]+=/, '')) : [],
  };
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
    /^[-+]\w*o$|^--(rcfile|init-file)$/i.test(options.at(-1) ?? '') ||
    files.some((file) => /(^|\/)(dev|proc)\//.test(file));
  if (mayReadInput) return words[1] === '--version' ? NOTHING : UNREADABLE;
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
