import type { Bus } from '@convoke/bus';
import type { Principal } from '@convoke/contracts';

/** One look at the installation, for one person. */
export interface Inspection {
  bus: Bus;
  caller: Principal;
  /** By Redis's clock. */
  nowMs: number;
}

export const timeOf = (ms: number): string => new Date(ms).toISOString();

/** A cause can name hosts, folders and accounts, which are the administrators' business. */
export const withCause = ({ caller }: Inspection, finding: string, cause: string): string =>
  caller.role === 'admin' ? `${finding} ${cause}` : finding;
