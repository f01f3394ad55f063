import { Problem } from '@convoke/contracts';

export const MAX_FILE_BYTES = 1024 * 1024;
export const MAX_DEPTH = 40;
/** These two count an alias as all that it stands for. */
export const MAX_VALUES = 100_000;
const MAX_TEXT_CHARS = 4_000_000;
/** Of faults, and of warnings. */
export const MAX_REPORTED = 50;

export const TOO_DEEP = `the team is nested more than ${MAX_DEPTH} levels deep`;
export const TOO_MANY_VALUES = `the team holds more than ${MAX_VALUES} values, counting what each alias stands for; split it`;
const TOO_MUCH_TEXT = `the team holds more than ${MAX_TEXT_CHARS} characters, counting what each alias stands for; move long text into input files`;

/** A few lines of aliases can stand for billions of values, so this runs before anything else walks them. */
export function assertWithinLimits(root: unknown, fileName?: string): void {
  const refuse = (message: string) => new Problem('invalid', fileName ? `${fileName}: ${message}` : message);
  let values = 0;
  let chars = 0;
  const visit = (value: unknown, depth: number): void => {
    if (depth > MAX_DEPTH) throw refuse(TOO_DEEP);
    if (++values > MAX_VALUES) throw refuse(TOO_MANY_VALUES);
    if (typeof value === 'string') chars += value.length;
    if (chars > MAX_TEXT_CHARS) throw refuse(TOO_MUCH_TEXT);
    if (typeof value !== 'object' || value === null) return;
    for (const [key, child] of Object.entries(value)) {
      chars += key.length;
      visit(child, depth + 1);
    }
  };
  visit(root, 0);
}
