import type { Machine } from '../machine/machine';

/** A further folder that commands can read. In a sandbox of their own it is at `at`. */
export interface Mount {
  path: string;
  at: string;
}

/** What a sandbox is made of. `folder` is its own, and has the empty folders workspace, home and tmp. */
export interface Plan {
  folder: string;
  machine: Machine;
  mounts: Mount[];
  /** Whether commands reach out. Where they are contained, that is only ever through a proxy. */
  network: boolean;
  /** Holds a workspace and a home that are to show through under the sandbox's own. */
  layer?: string;
}

/** One way to keep commands apart from the machine. */
export interface Isolation {
  /** Commands have processes, a network and a view of the files of their own. */
  contained: boolean;
  /** It can show a layer without copying it. */
  sharesLayers: boolean;
  /** Readies the sandbox's folder. Returns how to start the supervisor, the places that commands see, and their variables if those are not the machine's. */
  prepare(
    plan: Plan,
    supervisor: string,
  ): Promise<{ command: string[]; workspace: string; home: string; tmp: string; env?: Machine['env'] }>;
}
