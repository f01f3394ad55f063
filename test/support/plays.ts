import { call, type Asked, type Reply } from '@convoke/testing';

export const delegate = (agent: string, task = `Work for ${agent}`, terms: object = {}) =>
  call('delegate', { agent, task, ...terms });
export const createTask = (title: string, assignee_name?: string, terms: object = {}) =>
  call('create_task', { title, assignee_name, ...terms });
export const write = (path: string, content = 'text') => call('write_file', { path, content });
export const read = (path: string) => call('read_file', { path });
export const shell = (command: string) => call('run_command', { command });
export const wait = call('wait_for_teammates');

/** Repeats what it has just been told, so that a test can read it in the result. */
export const echo = ({ news }: Asked): Reply => `Heard: ${news}`;

/** Holds a reply back until `opened` resolves. */
export const after =
  (opened: Promise<unknown> | (() => Promise<unknown>), reply: Reply): (() => Promise<Reply>) =>
  async () => {
    await (typeof opened === 'function' ? opened() : opened);
    return reply;
  };
