import { join } from 'node:path';
import { withoutRedirects } from '../machine/installs';
import type { Isolation } from './isolation';

/** For a team that has opted out of the sandbox: commands have the rights and the home of the user. */
export const noIsolation: Isolation = {
  contained: false,
  sharesLayers: false,
  prepare: ({ folder, machine }, supervisor) =>
    Promise.resolve({
      command: [process.execPath, supervisor],
      workspace: join(folder, 'workspace'),
      home: machine.home,
      tmp: join(folder, 'tmp'),
      env: withoutRedirects(machine.env, machine.home),
    }),
};
