import { forEachChild, parse, type Redirect, type SyntaxNode, type Word, type WordPart } from 'unbash';
import { UNKNOWN } from './wildcards';

const MAX_SCRIPT_CHARS = 100_000;

/** One program with its arguments. Quotes are removed, and each expansion is `UNKNOWN`. */
export interface SimpleCommand {
  assignments: string[];
  words: string[];
}

export interface Script {
  /** All that stand in it, at any depth, whether or not they would be reached. */
  commands: SimpleCommand[];
  /** Whether it does nothing but run them: it writes no file, and sets no variable or function. */
  isPlain: boolean;
}

/** Syntax that has no effect of its own. Whatever is not listed, or is new to the parser, counts as having one. */
const PLAIN_SYNTAX = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'CompoundList', 'AndOr', 'Pipeline', 'Time', 'Negation', 'Command'] as const),
  ...(['Subshell', 'BraceGroup', 'If', 'Elif', 'While', 'Redirected', 'FileDescriptor'] as const),
  ...(['Word', 'Literal', 'SingleQuoted', 'DoubleQuoted', 'Glob', 'BraceExpansion'] as const),
  ...(['SimpleExpansion', 'CommandExpansion', 'ProcessSubstitution'] as const),
]);

/** Bash expands an array's subscript and a prompt a second time, so that quoted text such as `a[$(…)]` can run. */
const HIDDEN_SUBSTITUTION = /\$[({]|`/;
const EVALUATING_BUILTINS = /^(let|declare|typeset|local|export|readonly|unset|read|printf|test|\[|wait)$/;

/** Undefined if it cannot be parsed, or if it could run something that does not stand in it as a command. */
export function readScript(source: string): Script | undefined {
  if (source.length > MAX_SCRIPT_CHARS || /[^\P{Cc}\n\t]/u.test(source)) return undefined;
  const script: Script = { commands: [], isPlain: true };
  const pending: [node: SyntaxNode, isEvaluated: boolean][] = [[parse(source), false]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [node, inEvaluated] = next;
    if (isUnreadable(node)) return undefined;
    if (inEvaluated && node.type === 'Word' && HIDDEN_SUBSTITUTION.test(valueOf(node))) return undefined;
    script.isPlain &&= isPlain(node);
    const command = node.type === 'Command' ? simpleCommandOf(node) : undefined;
    if (command) script.commands.push(command);
    const isEvaluated = command
      ? EVALUATING_BUILTINS.test(command.words[0] ?? '')
      : inEvaluated || ['Assignment', 'TestCommand', 'For'].includes(node.type);
    // An assignment before a program is judged with that program's words.
    const isPrefix = (child: SyntaxNode) =>
      node.type === 'Command' && node.name && node.prefix.some((each) => each === child);
    forEachChild(node, (child) => {
      if (child.type === 'Assignment' && isPrefix(child) && !child.index) pending.push([child.value, true]);
      else pending.push([child, isEvaluated]);
    });
  }
  return script;
}

function isUnreadable(node: SyntaxNode): boolean {
  if (node.type === 'Script') return Boolean(node.errors?.length);
  if (node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution') return !node.script;
  return node.type === 'Unknown' || node.type === 'Transform';
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === 'Redirect') return isHarmless(node);
  if (node.type === 'ParameterExpansion') return !node.prefix && !node.index;
  if (node.type === 'Default') return !node.operator.endsWith('=');
  return PLAIN_SYNTAX.has(node.type);
}

/** It joins or closes a stream, discards one, or reads a file. Under /dev, bash has names that open a socket. */
function isHarmless({ operator, target }: Redirect): boolean {
  const name = target ? valueOf(target) : UNKNOWN;
  if (name === '/dev/null') return true;
  if (operator === '>&' || operator === '<&') return /^[012-]$/.test(name);
  return operator === '<' && !name.includes(UNKNOWN) && !name.startsWith('/dev/');
}

function simpleCommandOf({ prefix, name, args }: SyntaxNode & { type: 'Command' }): SimpleCommand {
  const textOf = (each: (typeof args)[number]) =>
    each.type === 'Word'
      ? valueOf(each)
      : `${each.name}${each.append ? '+' : ''}=${each.value.type === 'Word' ? valueOf(each.value) : UNKNOWN}`;
  return {
    assignments: prefix.flatMap((each) => (each.type === 'Assignment' ? textOf(each) : [])),
    words: name ? [name, ...args].map(textOf) : [],
  };
}

function valueOf({ text, value, parts }: Word): string {
  if (/^~[^/]*$/.test(text)) return UNKNOWN;
  return parts ? parts.map(valueOfPart).join('') : value;
}

function valueOfPart(part: WordPart): string {
  if (part.type === 'DoubleQuoted') return part.parts.map(valueOfPart).join('');
  return part.type === 'Literal' || part.type === 'SingleQuoted' ? part.value : UNKNOWN;
}
