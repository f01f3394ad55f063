/** A project's files as a run will see them: a commit's, or a folder's. */
export interface Project {
  paths: ReadonlySet<string>;
  /** Empty for a file that is absent, or too large to be a manifest. */
  read(path: string): Promise<string>;
  isExecutable(path: string): boolean;
  /** Undefined if commands will run on another machine. */
  isOnPath(program: string): boolean | undefined;
}

/** What one manifest calls for. `setup` may have the network, and must fetch all that `check` needs without it. */
export interface Finding {
  /** The file that it was read from. */
  source: string;
  setup?: string;
  check?: string;
  /** The program without which neither can run. */
  needs?: string;
  /** Why something is not proposed. */
  remark?: string;
}

export type Ecosystem = (project: Project) => Promise<Finding | undefined> | Finding | undefined;

export const firstOf = ({ paths }: Project, ...candidates: string[]): string | undefined =>
  candidates.find((path) => paths.has(path));

export const words = (...all: (string | false | undefined)[]): string => all.filter(Boolean).join(' ');
export const inTurn = (...commands: (string | false | undefined)[]): string =>
  commands.filter(Boolean).join(' && ');

/** The value at a path of keys in a parsed manifest, whatever its shape. */
export const valueAt = (document: unknown, ...keys: string[]): unknown =>
  keys.reduce<unknown>(
    (value, key) =>
      typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined,
    document,
  );
