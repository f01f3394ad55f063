import { randomFillSync } from 'node:crypto';
import { SYSTEM, type ServiceName } from '@convoke/contracts';

const pool = Buffer.alloc(4096);
let used = pool.length;

/** Every commit draws several, so the system is asked for many at once. */
export function randomId(bytes = 8): string {
  if (used + bytes > pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  return pool.toString('hex', used, (used += bytes));
}

/**
 * Where everything lives in Redis. A space is a run, a conversation, a team or the system: a group of
 * keys in one partition. Keys of one partition share a hash tag, so one commit can change any of them.
 */
export class Keys {
  constructor(
    readonly prefix: string,
    readonly partitions: number,
  ) {}

  static format = (prefix: string): string => `${prefix}:{p0}:format`;

  partitionOf(space: string): number {
    if (this.partitions === 1 || space === SYSTEM) return 0;
    let hash = 0x811c9dc5;
    for (let i = 0; i < space.length; i++) hash = Math.imul(hash ^ space.charCodeAt(i), 0x01000193);
    return (hash >>> 8) % this.partitions;
  }

  /** A run's id is drawn until it falls in its conversation's partition, so that ids stay opaque. */
  newRunId(conversation: string, ending = ''): string {
    for (;;) {
      const id = `run-${randomId().slice(ending.length)}${ending}`;
      if (this.partitionOf(id) === this.partitionOf(conversation)) return id;
    }
  }

  /** What spans partitions, and is changed in commits of each, has a space in each. */
  share(name: string, partition: number): string {
    for (let draw = 0; ; draw++)
      if (this.partitionOf(`${name}.${draw}`) === partition) return `${name}.${draw}`;
  }

  get allPartitions(): number[] {
    return Array.from({ length: this.partitions }, (_, partition) => partition);
  }

  in = (partition: number, name: string) => `${this.prefix}:{p${partition}}:${name}`;

  records = (space: string) => this.in(this.partitionOf(space), space);
  log = (space: string) => `${this.records(space)}:log`;
  counters = (space: string) => `${this.records(space)}:counters`;
  list = (space: string, name: string) => `${this.records(space)}:list:${name}`;
  /** Turns that are due or leased, and events that are not yet handled. Empty when nothing will happen unaided. */
  busy = (space: string) => `${this.records(space)}:busy`;
  operations = (space: string) => `${this.records(space)}:operations`;
  outage = (space: string) => `${this.records(space)}:outage`;
  attached = (space: string) => `${this.records(space)}:attached`;

  operation = (partition: number, id: string) => this.in(partition, `operation:${id}`);
  stream = (partition: number, service: ServiceName) => this.in(partition, `stream:${service}`);
  setAside = (partition: number) => this.in(partition, 'set-aside');
  /** Spaces that are to be archived, by when they were last of use. */
  retired = (partition: number) => this.in(partition, 'retired');
  due = (partition: number, service: ServiceName) => this.in(partition, `due:${service}`);
  index = (partition: number, name: string) => this.in(partition, `index:${name}`);

  /** There while any run's `outage` is. */
  anyOutage = () => this.in(0, 'outage');
  presence = () => this.in(0, 'presence');
  permits = (name: string) => `${this.prefix}:permits:${name}`;
  queue = (service: ServiceName) => `${this.prefix}:{${service}}`;

  changedChannel = (space: string) => `${this.prefix}:changed:${space}`;
  /** Carries the name of each space whose log has grown. */
  logChannel = () => `${this.prefix}:logged`;
  draftChannel = () => `${this.prefix}:drafts`;
  /** Carries turns that one replica would rather leave to another. */
  offerChannel = (service: ServiceName) => `${this.prefix}:offers:${service}`;
  haltChannel = () => `${this.prefix}:halt`;
  dueSoonChannel = (service: ServiceName) => `${this.prefix}:due-soon:${service}`;
  endedChannel = () => `${this.prefix}:ended`;
}
