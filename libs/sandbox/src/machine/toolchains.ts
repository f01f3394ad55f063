import { closeSync, openSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../attempt';
import { maskCredentials, maskToolchainCredentials } from './credentials';
import { entriesOf, isProgram, isWithin, matching } from './paths';
import type { View } from './view';

/** A folder with one of these is a toolchain and nothing else. */
const INSTALLATION_MARKS = [
  ...['pyvenv.cfg', 'conda-meta', 'include/node', 'bin/javac', 'lib/jvm.cfg', 'bin/m2.conf', 'pkg/tool'],
  ...['lib/gradle-launcher*', 'lib/rustlib', 'host/fxr'],
];
const PROJECT_MARKS = [
  ...['.git', '.hg', '.env', 'package.json', 'pyproject.toml', 'setup.py', 'go.mod', 'Cargo.toml', 'pom.xml'],
  ...['build.gradle*', 'Gemfile', 'composer.json', 'mix.exs', 'CMakeLists.txt'],
];
/** Tools that are installed as a clone or a package, and so look like projects. */
const CLONED_TOOL_MARKS = ['shims', 'Cellar', 'bin/yarn.js'];
/** What is shown of a folder that may hold more than a toolchain. */
const TOOLCHAIN_PARTS = [
  ...[
    'bin',
    'sbin',
    'lib',
    'lib32',
    'lib64',
    'libexec',
    'include',
    'share',
    'x86_64-*',
    'aarch64-*',
    'arm-*',
  ],
  ...['shims', 'plugins', 'versions', 'version', 'version.txt', 'installs', 'pyenv.d', 'rbenv.d', 'nodenv.d'],
  ...['Cellar', 'Homebrew', 'opt', 'etc/ca-certificates', 'etc/openssl*', 'etc/ld.so*'],
  ...['tools/image', 'tools/user', 'tools/shared', 'layout.v*', 'global', '.tools', 'nodejs'],
];
/** Folders of a home in which every program keeps its data. */
const SHARED_IN_HOME = ['.config', '.cache', '.local', '.local/share', '.local/state'];
const BIN_NAMES = ['bin', 'sbin', 'shims', 'condabin', '.bin'];

/** Outside a `bin` folder each program is a mount of its own, which every command pays for. */
const MAX_LOOSE_PROGRAMS = 100;

function interpreterOf(script: string): string | undefined {
  const start = Buffer.alloc(256);
  attempt(() => {
    const file = openSync(script, 'r');
    try {
      readSync(file, start);
    } finally {
      closeSync(file);
    }
  });
  return /^#!\s*(\/[^\s\0]+)/.exec(start.toString())?.[1];
}

/** Shows programs with what they need to run, and as little else as it can. */
export class Toolchains {
  private readonly seenRoots = new Set<string>();

  constructor(private readonly view: View) {}

  /** Returns whether the folder is in the sandbox. */
  showPathFolder(path: string): boolean {
    const { view } = this;
    const folder = view.realPath(path);
    if (!folder || !view.mayShow(folder)) return false;
    view.showLinks(path);
    this.showAround(folder);
    const hasScripts =
      !view.isShown(folder) || view.homes.some((home) => dirname(folder) === `${home}/.local`);
    if (BIN_NAMES.includes(basename(folder))) view.show(folder);
    maskCredentials(view, folder, { onPath: true });

    const entries = entriesOf(folder).filter((entry) => !entry.isDirectory());
    if (!view.isShown(folder)) {
      const programs = entries.map(({ name }) => join(folder, name)).filter(isProgram);
      for (const program of programs.slice(0, MAX_LOOSE_PROGRAMS)) this.showProgram(program);
      return programs.length > 0;
    }
    for (const entry of entries) {
      const program = join(folder, entry.name);
      if (entry.isSymbolicLink()) this.showProgram(program);
      else if (hasScripts && entry.isFile()) this.showProgram(interpreterOf(program));
    }
    return true;
  }

  showProgram(path: string | undefined): void {
    const real = path && this.view.realPath(path);
    if (!real) return;
    const wasShown = this.view.isShown(real);
    if (!wasShown && !isProgram(real)) return;
    this.view.showLinks(path);
    // Even what is shown already may have credentials to mask.
    if (!wasShown || basename(dirname(real)) === 'bin') this.showAround(dirname(real));
    if (wasShown) return;
    this.view.show(real);
    this.showProgram(interpreterOf(real));
  }

  /** Shows what is a toolchain of the folder in which one is installed. */
  showRoot(path: string): void {
    const { view } = this;
    const root = view.realPath(path);
    if (!root || !view.mayShow(root)) return;
    view.showLinks(path);
    if (this.seenRoots.has(root)) return;
    this.seenRoots.add(root);
    if (this.isShared(root)) {
      if (basename(root) === '.local') this.showParts(root, ['lib', 'lib64', 'libexec', 'include']);
      return;
    }
    maskToolchainCredentials(view, root);
    if (view.isShown(root)) return;

    const has = (marks: string[]) => matching(root, marks).length > 0;
    if (has(CLONED_TOOL_MARKS)) this.showParts(root, [...TOOLCHAIN_PARTS, 'package.json']);
    else if (has(PROJECT_MARKS)) return;
    else if (has(INSTALLATION_MARKS)) view.show(root);
    else if (this.isInRepository(root)) return;
    else if (isWithin(root, '/opt')) view.show(root);
    else this.showParts(root, TOOLCHAIN_PARTS);
    // A virtual environment runs on a Python that is installed elsewhere.
    if (has(['pyvenv.cfg'])) this.showProgram(join(root, 'bin/python'));
  }

  private showParts(root: string, parts: string[]): void {
    for (const path of matching(root, parts)) {
      const real = this.view.realPath(path);
      if (real && !this.isShared(real) && this.view.show(path)) maskCredentials(this.view, real);
    }
  }

  /** Shows what the programs in a folder depend on. */
  private showAround(folder: string): void {
    const store = /^\/(nix|gnu)\/store(?=\/)|^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
    if (!store) return this.showRoot(BIN_NAMES.includes(basename(folder)) ? dirname(folder) : folder);
    this.view.show(store);
    // Build tools keep a project's compiled sources here.
    this.view.mask(join(store, '.cache'));
    this.view.mask(join(store, 'npm/npmrc'));
  }

  /** Whether a folder belongs to no one program. */
  private isShared(folder: string): boolean {
    return (
      /^\/(opt|home|tmp|var|var\/\w+|etc|run|srv|mnt|media|root|(home|mnt)\/[^/]+)?$/.test(folder) ||
      this.view.homes.some(
        (home) => isWithin(home, folder) || SHARED_IN_HOME.some((name) => folder === join(home, name)),
      )
    );
  }

  /** A home that is itself a repository, of dotfiles, does not make a project of all that is in it. */
  private isInRepository(folder: string): boolean {
    if (this.isShared(folder)) return false;
    return !!this.view.realPath(join(folder, '.git')) || this.isInRepository(dirname(folder));
  }
}
