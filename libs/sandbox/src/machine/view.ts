import { lstatSync, readlinkSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { attempt } from '../attempt';
import { entriesOf, isWithin, statOf } from './paths';

/** The sandbox has its own of these. */
export const RESERVED = ['/proc', '/dev', '/workspace'];
/** As in Linux. */
const MAX_LINK_DEPTH = 40;
/** Folders of the system that hold sources and settings. Only what is asked for by name is shown of them. */
const CLOSED = ['/usr/src', '/usr/local/src', '/usr/local/etc'];

interface Link {
  path: string;
  target: string;
}

/** Where a path really is, and the links that lead there. */
interface Route {
  real: string;
  links: Link[];
}

export interface Layout {
  mounts: string[];
  links: Link[];
  masks: { path: string; isFolder: boolean }[];
  files: { path: string; text: string }[];
}

const outermost = (paths: string[]): string[] =>
  [...new Set(paths)].filter((path, _, all) => !all.some((other) => other !== path && isWithin(path, other)));

/**
 * Collects what the sandbox is shown. Only real paths are mounted, and the links on the way are made again,
 * so that nothing is visible in two places, and one mask covers it.
 */
export class View {
  private readonly routes = new Map<string, Route | undefined>([['/', { real: '/', links: [] }]]);
  private readonly shown = new Set<string>();
  private readonly links = new Map<string, string>();
  private readonly masked = new Set<string>();
  private readonly files = new Map<string, string>();
  private readonly hidden: string[];

  /** `homes` are real paths. A folder that holds one is shown without it. */
  constructor(
    readonly homes: string[],
    hidden: string[],
  ) {
    this.hidden = hidden.flatMap((path) => this.realPath(path) ?? []);
  }

  realPath(path: string): string | undefined {
    return isAbsolute(path) ? this.route(path)?.real : undefined;
  }

  /** Makes `path` lead where it does outside, without showing what is there. */
  showLinks(path: string): void {
    for (const link of this.route(path)?.links ?? []) {
      if (this.mayShow(link.path)) this.links.set(link.path, link.target);
    }
  }

  /** Returns the real path, if there is one that may be shown. */
  show(path: string): string | undefined {
    const real = this.realPath(path);
    if (!real || !this.mayShow(real) || ['/', '/tmp', ...this.homes].includes(real)) return undefined;
    this.showLinks(path);
    this.shown.add(real);
    return real;
  }

  isShown(real: string): boolean {
    for (let path = real; path !== '/'; path = dirname(path)) {
      if (this.shown.has(path)) return true;
      if (CLOSED.includes(path) || this.homes.includes(path) || this.hidden.includes(path)) return false;
    }
    return false;
  }

  mayShow(real: string): boolean {
    return ![...RESERVED, ...this.hidden].some((folder) => isWithin(real, folder));
  }

  mask(path: string): void {
    const real = this.realPath(path);
    if (real) this.masked.add(real);
  }

  maskedPaths(): string[] {
    return [...this.masked];
  }

  write(path: string, text: string): void {
    this.files.set(path, text);
  }

  /** Shows `text` in the place of a file that exists, wherever that file is shown. */
  replace(path: string, text: string): void {
    const real = this.realPath(path);
    if (real && this.mayShow(real)) this.write(real, text);
  }

  layout(): Layout {
    const shown = [...this.shown];
    const entered = CLOSED.filter((folder) => shown.some((path) => isWithin(path, folder)));
    const mounts = outermost(shown.flatMap((path) => this.around([...this.homes, ...entered], path))).sort();
    const isMounted = (path: string) => mounts.some((mount) => isWithin(path, mount));
    const closed = CLOSED.filter((folder) => !entered.includes(folder) && this.realPath(folder) === folder);
    const masks = outermost([...this.masked, ...this.hidden, ...closed].filter(isMounted))
      .filter((path) => !this.files.has(path))
      .map((path) => ({ path, isFolder: !!statOf(path)?.isDirectory() }));
    const links = [...this.links]
      .map(([path, target]) => ({ path, target }))
      .filter(({ path }) => !isMounted(path) && !this.files.has(path));
    const files = [...this.files].flatMap(([wanted, text]) => {
      // Nothing can be created in a mount or through a link: there, the file that the path leads to is replaced.
      const isReplacement = isMounted(wanted) || links.some((link) => isWithin(wanted, link.path));
      const path = isReplacement ? this.realPath(wanted) : wanted;
      if (!path || masks.some((mask) => mask.isFolder && isWithin(path, mask.path))) return [];
      return [{ path, text }];
    });
    const unmasked = masks.filter((mask) => !files.some((file) => file.path === mask.path));
    return { mounts: mounts.filter((path) => !this.files.has(path)), links, masks: unmasked, files };
  }

  /** `path`, in as many pieces as it takes to leave `holes` out. A mask would also cover what is mounted in them. */
  private around(holes: string[], path: string): string[] {
    if (!holes.some((hole) => hole !== path && isWithin(hole, path))) return [path];
    return entriesOf(path).flatMap((entry) => {
      const child = join(path, entry.name);
      if (entry.isSymbolicLink()) this.showLinks(child);
      return entry.isSymbolicLink() || holes.includes(child) ? [] : this.around(holes, child);
    });
  }

  private route(path: string, depth = 0): Route | undefined {
    if (!this.routes.has(path)) this.routes.set(path, this.findRoute(path, depth));
    return this.routes.get(path);
  }

  private findRoute(path: string, depth: number): Route | undefined {
    const parent = dirname(path) === path ? this.route('/') : this.route(dirname(path), depth);
    if (!parent || depth > MAX_LINK_DEPTH) return undefined;
    const here = join(parent.real, basename(path));
    const stats = attempt(() => lstatSync(here, { throwIfNoEntry: false }));
    if (!stats?.isSymbolicLink()) return stats && { real: here, links: parent.links };
    const target = attempt(() => readlinkSync(here));
    // Not `join`: a `..` after a link leads to the parent of its target.
    const end = target && this.route(isAbsolute(target) ? target : `${parent.real}/${target}`, depth + 1);
    if (!end) return undefined;
    return { real: end.real, links: [...parent.links, { path: here, target }, ...end.links] };
  }
}
