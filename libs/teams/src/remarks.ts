import type { Path } from './places';

export interface Remark {
  level: 'fault' | 'warn';
  path: Path;
  message: string;
}

export const fault = (path: Path, message: string): Remark => ({ level: 'fault', path, message });
export const warn = (path: Path, message: string): Remark => ({ level: 'warn', path, message });
