import type { Body } from '../wire';

export const isObject = (value: unknown): value is Body =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const objectIn = (value: unknown): Body => (isObject(value) ? value : {});

export const objectsIn = (value: unknown): Body[] => (Array.isArray(value) ? value.filter(isObject) : []);

export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');

export const pick = (from: Body, names: string[]): Body =>
  Object.fromEntries(names.filter((name) => from[name] !== undefined).map((name) => [name, from[name]]));
