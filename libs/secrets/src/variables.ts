import { readFileSync, statSync } from 'node:fs';
import { messageOf, Problem } from '@convoke/contracts';
import { PRESETS } from '@convoke/models';
import { parse } from 'dotenv';
import { credentialsIn, isAddress, isOrdinaryWord } from './recognition';

export const ENV_REFERENCE = 'env:';
/** How a command tells the servers that it starts which `.env` files it has: one path a line. */
export const ENV_PATHS = 'CONVOKE_ENV_PATHS';
const MAX_ENV_FILE_BYTES = 2 ** 20;

export const addressVariableOf = (provider: string): string => `${provider.toUpperCase()}_BASE_URL`;

/** What is taken from a file without a team naming it: providers' keys, and what `onboard` saves. */
const FOR_MODELS = [
  'CONVOKE_MODEL',
  ...[...PRESETS].flatMap(([provider, { keyEnv }]) => [keyEnv, addressVariableOf(provider)]),
];

export const variableIn = (reference = ''): string | undefined =>
  reference.startsWith(ENV_REFERENCE) ? reference.slice(ENV_REFERENCE.length).trim() : undefined;

/** Whoever holds one of these has Convoke itself, and keeps it when their own access ends. */
const OWN_KEYS = new Map([
  [
    'CONVOKE_TOKEN',
    "is the administrator's token, and no definition may use it. Put a human's token in another variable",
  ],
  ['CONVOKE_SECRET_KEY', 'opens every stored credential, and no definition may use it'],
  ['CONVOKE_OIDC_CLIENT_SECRET', 'is for single sign-on alone, and no definition may use it'],
]);

/** Why no definition may name a variable, if that is so. */
export const whyBarred = (variable: string): string | undefined =>
  OWN_KEYS.has(variable) ? `${variable} ${OWN_KEYS.get(variable)}` : undefined;

export interface EnvFile {
  path: string;
  values: Map<string, string>;
  /** Why it has no values. */
  fault?: string;
}

/** What is sent to an address: each reference or literal, by the name of its field, header or variable. */
export type SentWith = Record<string, string | undefined>;

function stampOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path, { throwIfNoEntry: false }) ?? {};
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}

function readEnvFile(path: string): EnvFile {
  const values = new Map<string, string>();
  try {
    const stats = statSync(path);
    // Python's virtual environments are often folders of this name.
    if (!stats.isFile()) return { path, values };
    if (stats.size > MAX_ENV_FILE_BYTES) return { path, values, fault: 'this file may be at most 1 MiB' };
    const text = readFileSync(path, 'utf8');
    if (text.includes('\0')) return { path, values, fault: 'this is not UTF-8 text; save it as UTF-8' };
    for (const [name, value] of Object.entries(parse(text))) if (value.trim()) values.set(name, value.trim());
    return { path, values };
  } catch (error) {
    const isAbsent = ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');
    return { path, values, fault: isAbsent ? undefined : messageOf(error) };
  }
}

/**
 * A command's environment, and its `.env` files as they are now. A file is a project's own, so nothing in it becomes
 * a setting of Convoke's or of a program that Convoke starts: its variables are only looked up, by name.
 */
export class Variables {
  private readonly paths: string[];
  private read: { stamp: string; files: EnvFile[]; env?: NodeJS.ProcessEnv } | undefined;

  constructor(private readonly shell: NodeJS.ProcessEnv) {
    this.paths = shell[ENV_PATHS]?.split('\n').filter(Boolean) ?? [];
  }

  get files(): EnvFile[] {
    return this.current().files;
  }

  /** The environment, with the files' choice of model and its key. It stays the same object until a file changes. */
  get env(): NodeJS.ProcessEnv {
    if (this.paths.length === 0) return this.shell;
    return (this.current().env ??= {
      ...this.shell,
      ...Object.fromEntries(
        FOR_MODELS.flatMap((name) => {
          const found = this.find(name);
          return found ? [[name, found.value]] : [];
        }),
      ),
    });
  }

  /** The shell's value, or else that of the first file that has one. */
  find(name: string): { value: string; file?: EnvFile } | undefined {
    if (Object.hasOwn(this.shell, name) && this.shell[name] !== undefined) {
      const value = this.shell[name].trim();
      return value ? { value } : undefined;
    }
    const file = this.files.find(({ values }) => values.has(name));
    return file && { value: file.values.get(name) as string, file };
  }

  /** Throws if an address comes from a file, and a credential that would go to it does not come from that file. */
  refuseForeignKeys(address: string, sentWith: SentWith, reveal: (reference: string) => string): void {
    const name = variableIn(address);
    const { value = '', file } = (name && this.find(name)) || {};
    if (!file) return;
    for (const [field, reference] of Object.entries(sentWith)) {
      if (!reference) continue;
      const variable = variableIn(reference);
      const key = reveal(reference);
      if (variable && file.values.get(variable) === key) continue;
      // A literal such as "none" stands where a server wants no key.
      if (!credentialsIn(field, key).some((each) => variable || !isOrdinaryWord(each))) continue;
      const host = isAddress(value) && URL.canParse(value) ? new URL(value).host : 'its address';
      throw new Problem(
        'invalid',
        `${name} comes from ${file.path}, and ${variable ?? `the team's ${field}`} does not, so nothing is sent to ${host}. Export ${name} with the address that you want, or keep the key in that file alone.`,
      );
    }
  }

  private current() {
    const stamp = this.paths.map(stampOf).join();
    if (this.read?.stamp !== stamp) this.read = { stamp, files: this.paths.map(readEnvFile) };
    return this.read;
  }
}
