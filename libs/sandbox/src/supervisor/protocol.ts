/**
 * What the runner and a sandbox's supervisor say to each other, one JSON object a line. Bytes travel as base64.
 * Paths are relative to the workspace, or absolute as commands see them.
 */
export interface Requests {
  start(command: { id: number; script: string; env: Record<string, string>; background: boolean }): null;
  stop(command: { id: number }): null;
  /** Takes these files as the workspace's own, and returns those that are not there. `untracked` paths never are. */
  track(files: { paths: string[]; untracked: string[] }): string[];
  write(part: { path: string; bytes: string; executable: boolean; append: boolean }): null;
  link(link: { path: string; target: string }): null;
  remove(files: { paths: string[] }): null;
  scan(nothing: null): Scan;
  /** Null if there is no such file. */
  read(part: { path: string; offset: number }): { bytes: string; size: number } | null;
  list(folder: { path: string; max: number }): { path: string; size: number }[] | null;
}

export type Method = keyof Requests;
export type ArgumentOf<M extends Method> = Parameters<Requests[M]>[0];
export type ResultOf<M extends Method> = ReturnType<Requests[M]>;

/** What may have changed in the workspace since the last scan. */
export interface Scan {
  touched: { path: string; size: number; executable: boolean; link?: string }[];
  deleted: string[];
  /** New paths that are passed over. Each name is reported once. */
  ignored: string[];
  unreadable: string[];
  /** It differs whenever a commit, a branch or a stash does. */
  refs: string;
}

export type Report =
  | { type: 'result'; request: number; value: unknown }
  | { type: 'error'; request: number; message: string }
  | { type: 'output'; id: number; bytes: string }
  /** `strays` says that it left processes behind, which were stopped. */
  | { type: 'exit'; id: number; code: number | null; signal: string | null; strays: boolean };

/** Files travel in parts of this size. */
export const PART_BYTES = 4 * 2 ** 20;

/** Folders of these names never join a workspace. */
export const ALWAYS_IGNORED = ['node_modules', '.git', '__pycache__', '.pytest_cache', '.venv'];
