import { kindOfArgument, type ApprovalRule, type ArgumentTest } from '@convoke/contracts';
import { couldRun, runsOnly } from './commands';
import { couldTouchPaths, isAmongPaths } from './paths';
import { couldBeAmongAddresses, couldBeAmongTexts, isAmongAddresses, isAmongTexts } from './texts';

/** Doubt always asks. So `when` reads a value as widely as it could be meant, and `unless` as narrowly. */
const MATCHERS = {
  command: { when: couldRun, unless: runsOnly },
  path: { when: couldTouchPaths, unless: isAmongPaths },
  url: { when: couldBeAmongAddresses, unless: isAmongAddresses },
  text: { when: couldBeAmongTexts, unless: isAmongTexts },
};

type Side = 'when' | 'unless';

/** Whether a rule's conditions let it stop a call with these arguments. */
export function covers(rule: Pick<ApprovalRule, Side>, args: Record<string, unknown>): boolean {
  const outcomesOf = (side: Side) =>
    Object.entries(rule[side] ?? {}).map(([name, test]) => passes(side, name, test, valueAt(args, name)));
  const when = outcomesOf('when');
  if (when.includes(undefined)) return true;
  if (when.includes(false)) return false;
  const unless = outcomesOf('unless');
  return unless.length === 0 || !unless.every(Boolean);
}

/** `payment.amount` is `amount` in the argument `payment`. */
function valueAt(args: Record<string, unknown>, name: string): unknown {
  const own = (holder: unknown, key: string): unknown =>
    typeof holder === 'object' && holder && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
  const nested = name.split('.').reduce(own, args);
  // With both, nothing says which of them the tool will read.
  if (name.includes('.') && Object.hasOwn(args, name)) return nested === undefined ? args[name] : undefined;
  return nested;
}

/** Undefined for a value that is missing, or of a kind that the test cannot judge. */
function passes(side: Side, name: string, test: ArgumentTest, value: unknown): boolean | undefined {
  if (typeof test === 'object' && !Array.isArray(test)) {
    const number = numberOf(value);
    return number === undefined
      ? undefined
      : number > (test.above ?? -Infinity) && number < (test.below ?? Infinity);
  }
  const kind = kindOfArgument(name);
  const globs = [test].flat().map(String);
  const passesAlone = (item: unknown): boolean | undefined => {
    const isScalar = typeof item === 'number' || typeof item === 'boolean';
    if (typeof item !== 'string' && !(isScalar && kind === 'text')) return undefined;
    const text = String(item);
    if (text.trim() === '') return undefined;
    if (globs.every(isBoolean) && !isBoolean(text)) return undefined;
    const number = numberOf(item);
    if (side === 'when' && number !== undefined && globs.some((glob) => numberOf(glob) === number))
      return true;
    return MATCHERS[kind][side](text, globs);
  };
  // A command in parts is not a list of commands.
  const outcomes = Array.isArray(value) && kind !== 'command' ? value.map(passesAlone) : [passesAlone(value)];
  if (outcomes.length === 0 || outcomes.includes(undefined)) return undefined;
  return side === 'when' ? outcomes.includes(true) : !outcomes.includes(false);
}

const isBoolean = (text: string) => /^(true|false)$/i.test(text);

/** Plain decimal digits only: `1,500`, `0x10` and `$5` are read differently by different tools. */
function numberOf(value: unknown): number | undefined {
  const isDecimal = typeof value === 'string' && /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value.trim());
  const number = isDecimal ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
}
