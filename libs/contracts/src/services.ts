export const SERVICES = [
  'gateway',
  'manager',
  'team-leader',
  'worker-runner',
  'skill-registry',
  'approval',
] as const;
export type ServiceName = (typeof SERVICES)[number];

/** The version of everything that Convoke stores: Redis data, manifests and archives. */
export const FORMAT_VERSION = 1;
