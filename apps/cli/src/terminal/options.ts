import { InvalidArgumentError, Option } from 'commander';

export const limitOption = (description = 'show at most this many'): Option =>
  new Option('--limit <n>', description).argParser((text) => {
    if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It takes a whole number from 1.');
    return Number(text);
  });
