import type { Edit } from '../build/program';

interface Safeguard {
  file: string;
  code: string;
  kinds: string[];
}

/** Each safeguard that `npm run chaos -- --without` can take out of its build, and the faults that it is there for. */
export const SAFEGUARDS = {
  sweeper: {
    file: 'libs/bus/src/sweeper.ts',
    code: 'if (again && !(await bus.doorbell.ring(due, job))) wasAway = true;',
    kinds: ['kill worker-runner', 'wipe the queues'],
  },
  'lease-check': {
    file: 'libs/bus/src/lease.ts',
    code: "change.guard({ guard: 'lease', turn: this.turn, token: this.token });",
    kinds: ['pause a runner'],
  },
  'operation-id': {
    file: 'libs/bus/src/commit-script.ts',
    code: "return {'seen', string.sub(seen, #operation + 1)}",
    kinds: ['lose commit replies'],
  },
} satisfies Record<string, Safeguard>;

/** An edit for the bundler. */
export const without =
  ({ file, code }: Safeguard): Edit =>
  (path, source) => {
    if (!path.endsWith(file)) return source;
    if (!source.includes(code)) throw new Error(`${file} no longer has: ${code}`);
    return source.replace(code, '');
  };
