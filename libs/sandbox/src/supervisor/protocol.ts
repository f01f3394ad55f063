/**
 * What the runner and a sandbox's supervisor say to each other, one JSON object a line. Bytes travel as base64.
 * Paths are relative to the workspace, or absolute as commands see them.
 */
export interface Requests {
  /** With `onChannel`, its standard input and output are the sandbox's channel, and only its errors are reported. */
  start(command: {
    id: number;
    script: string;
    env: Record<string, string>;
    background: boolean;
    onChannel?: boolean;
  }): null;
  /** Stops every command where it is, or lets them all go on. */
  freeze(state: { frozen: boolean }): null;
  /** Replaces the ports that lead through the sandbox's proxy. */
  forward(ports: { forwards: Forward[] }): null;
  stop(command: { id: number }): null;
  /** Takes these files as the workspace's own, and returns those that are not there. `untracked` paths never are. */
  track(files: { paths: string[]; untracked: string[] }): string[];
  /** Only a file's last part has a `mode`. */
  write(part: { path: string; bytes: string; mode?: number; append: boolean }): null;
  link(link: { path: string; target: string }): null;
  remove(files: { paths: string[] }): null;
  scan(wanted: { deliverables: string[] }): Scan;
  /** What a path holds, without its content crossing. Null if it is neither a file nor a link. */
  describe(file: { path: string }): { sha256: string; mode: number } | { link: string } | null;
  /** Null if there is no such file. */
  read(part: { path: string; offset: number }): { bytes: string; size: number } | null;
  list(folder: { path: string; max: number }): { path: string; size: number }[] | null;
}

/** Connections to `address` and `port` go to the `host:port` in `to`. */
export interface Forward {
  address: string;
  port: number;
  to: string;
}

export type Method = keyof Requests;
export type ArgumentOf<M extends Method> = Parameters<Requests[M]>[0];
export type ResultOf<M extends Method> = ReturnType<Requests[M]>;

/** What may have changed in the workspace since the last scan. */
export interface Scan {
  touched: { path: string; size: number; mode: number; link?: string }[];
  deleted: string[];
  /** Each folder that is empty or has a mode of its own, with its mode. Null for one that is gone, or is so no longer. */
  folders: [path: string, mode: number | null][];
  /** What commands have made that is ignored, apart from dependencies. Each path is reported once. */
  ignored: string[];
  /** Names that are not UTF-8. They have been removed. */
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

/** The supervisor's descriptor of a socket that leads straight to the runner. */
export const CHANNEL_FD = 3;

/** Files travel in parts of this size. V8 keeps a string of over 128 KB long after its use, and base64 adds a third. */
export const PART_BYTES = 64 * 1024;

/** What commands put in folders of these names is ignored, with or without a .gitignore. */
export const ALWAYS_IGNORED = ['node_modules', '.git', '__pycache__', '.pytest_cache', '.venv'];
