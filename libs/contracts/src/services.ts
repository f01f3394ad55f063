export const SERVICES = [
  'gateway',
  'manager',
  'team-leader',
  'worker-runner',
  'skill-registry',
  'approval',
] as const;
export type ServiceName = (typeof SERVICES)[number];

/**
 * The version of Redis's data and of archives. Raise it when the last release would misread or damage what this one
 * stores. Version 2 has private conversations, indexed lists, and manifests and transcripts that refer to others.
 */
export const FORMAT_VERSION = 2;
