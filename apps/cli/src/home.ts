import { randomBytes } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, Problem } from '@convoke/contracts';
import { defaultHomePath } from './home-paths';

type SecretName = 'token' | 'secret-key' | 'redis-password';

/** The folder in which Convoke keeps its data. Nothing is made there until it is needed. */
export class Home {
  readonly path: string;

  constructor(path = defaultHomePath()) {
    this.path = resolve(path);
  }

  at(...names: string[]): string {
    return join(this.path, ...names);
  }

  make(): void {
    try {
      mkdirSync(this.path, { recursive: true, mode: 0o700 });
      if (!existsSync(this.at('.gitignore'))) writeFileSync(this.at('.gitignore'), '*\n');
    } catch (error) {
      throw this.unwritable(error);
    }
  }

  /** The same through a link and after a move, and another for a copy. */
  identity(path = this.path): string | undefined {
    const found = statSync(path, { bigint: true, throwIfNoEntry: false });
    return found && `${found.dev}:${found.ino}`;
  }

  read(name: string): string | undefined {
    return existsSync(this.at(name)) ? readFileSync(this.at(name), 'utf8') : undefined;
  }

  /** No reader sees half of it. Without `flush`, a power cut may leave it empty. */
  write(name: string, text: string, { flush = true } = {}): void {
    renameSync(this.draft(name, text, flush), this.at(name));
  }

  /** Generated once. Of two processes that do so at once, the first wins. */
  secret(name: SecretName): string {
    if (!existsSync(this.at(name))) {
      const draft = this.draft(name, `${randomBytes(24).toString('hex')}\n`);
      try {
        linkSync(draft, this.at(name));
      } catch {
        // Some file systems have no hard links.
        if (!existsSync(this.at(name))) renameSync(draft, this.at(name));
      }
      rmSync(draft, { force: true });
    }
    return readFileSync(this.at(name), 'utf8').trim();
  }

  private draft(name: string, text: string, flush = true): string {
    this.make();
    const path = this.at(`${name}.${randomBytes(4).toString('hex')}`);
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { mode: 0o600, flush });
    } catch (error) {
      if (existsSync(path)) rmSync(path);
      throw this.unwritable(error);
    }
    return path;
  }

  private unwritable(error: unknown): Problem {
    return /ENOSPC|EDQUOT/.test(messageOf(error))
      ? new Problem('unavailable', `The disk of ${this.path} is full. Free some room on it, and try again.`)
      : new Problem(
          'invalid',
          `Cannot keep data in ${this.path}: ${messageOf(error)}. Set CONVOKE_HOME to a folder that you can write to.`,
        );
  }
}
