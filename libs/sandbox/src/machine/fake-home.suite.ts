// Folders shaped like a user's, and what a command would find in them.
import { mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from '@convoke/testing';
import { inspectMachine, type Machine, type MachineOptions } from './machine';
import { isWithin, statOf } from './paths';

export const SECRET = 'hunter2';
export const PROGRAM = '#!/bin/sh\n';

/** Text that starts with `-> ` makes a link, and with `#!` a program. In text and variables, `~` is the home. */
export function fakeHome(files: Record<string, string | Buffer>) {
  const above = realpathSync(tempFolder());
  const home = join(above, 'home');
  const expand = (text: string) => text.replaceAll('~', home);
  mkdirSync(home);
  for (const [name, content] of Object.entries(files)) {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content !== 'string') writeFileSync(path, content);
    else if (content.startsWith('-> ')) symlinkSync(expand(content.slice(3)), path);
    else writeFileSync(path, expand(content), { mode: content.startsWith('#!') ? 0o755 : 0o644 });
  }

  async function inspect(variables: Record<string, string> = {}, options: Partial<MachineOptions> = {}) {
    const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, expand(value)]));
    const machine = await inspectMachine({ HOME: home, ...env }, { mounts: [], hidden: [], ...options });
    const read = (name: string) => readInside(machine, join(home, name));
    const everyFile = readdirSync(above, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    return {
      machine,
      read,
      missing: (names: string[]) => names.filter((name) => read(name) === undefined),
      /** Every place in which a command could find the secret. */
      leaks: [
        ...everyFile.filter((path) => readInside(machine, path)?.includes(SECRET)),
        ...machine.files.filter(({ text }) => text.includes(SECRET)).map(({ path }) => path),
        ...Object.entries({ ...machine.env, ...machine.networkEnv }).filter(([, text]) =>
          text.includes(SECRET),
        ),
      ],
    };
  }
  return { home, above, inspect };
}

/** Follows only the links that the sandbox has. */
function readInside(machine: Machine, path: string): string | undefined {
  const link = machine.links.find((each) => isWithin(path, each.path));
  if (link) {
    const target = link.target.startsWith('/') ? link.target : join(dirname(link.path), link.target);
    return readInside(machine, join(target, path.slice(link.path.length)));
  }
  const file = machine.files.find((each) => each.path === path);
  if (file) return file.text;
  if (!machine.mounts.some((mount) => isWithin(path, mount)) || !statOf(path)?.isFile()) return undefined;
  if (machine.masks.some((mask) => isWithin(path, mask.path))) return undefined;
  const real = realpathSync(path);
  return real === path ? readFileSync(path, 'utf8') : readInside(machine, real);
}
