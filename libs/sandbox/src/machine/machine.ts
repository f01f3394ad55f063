/** What a command is shown of the machine that Convoke runs on. Every path is the same inside the sandbox as outside. */
export interface Machine {
  /** The user's home. In the sandbox it is an empty, writable folder, with some of `mounts` and `files` in it. */
  home: string;
  /** Files and folders that exist, to be mounted read-only in this order. */
  mounts: string[];
  /** Links to make, which lie in no mount. */
  links: { path: string; target: string }[];
  /** Files and folders within the mounts that may hold credentials. They are shown empty. */
  masks: { path: string; isFolder: boolean }[];
  /** Settings without their credentials, and small files of our own. One that lies in a mount replaces a file there. */
  files: { path: string; text: string }[];
  /** PATH, and the variables that locate tools, certificates and mirrors. */
  env: Record<string, string>;
  /** The further variables of a command that has the network. */
  networkEnv: Record<string, string>;
}
