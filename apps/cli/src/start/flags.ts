import type { Command } from 'commander';

const TRUE = /^(1|t|true)$/i;
const FALSE = /^(0|f|false)$/i;

/** Rewrites flags as Go programs take them, `-team x` and `--deliver=false`, into the forms that the parser knows. */
export function withStandardFlags(program: Command, args: string[]): string[] {
  const standard: string[] = [];
  const rest = [...args];
  let command = program;
  for (let word; (word = rest.shift()) !== undefined;) {
    if (word === '--') return [...standard, word, ...rest];
    const [, name, value] = /^--?([a-z][\w-]*)(?:=(.*))?$/s.exec(word) ?? [];
    const option = name && command.options.find(({ long, short }) => long === `--${name}` || short === word);
    if (!option) {
      command = command.commands.find((each) => each.name() === word) ?? command;
      standard.push(word);
      continue;
    }
    const flag = option.long ?? word;
    if (value === undefined) standard.push(flag, ...rest.splice(0, option.required ? 1 : 0));
    else if (option.isBoolean() && TRUE.test(value)) standard.push(flag);
    else if (!(option.isBoolean() && FALSE.test(value))) standard.push(`${flag}=${value}`);
  }
  return standard;
}
