import pMap from 'p-map';
import { ANSWER } from './model';

export const TASK = 'Look at the three parts, and sum up.';

export interface Contender {
  name: string;
  /** Does one run, and returns its answer. */
  run(): Promise<string | null>;
  /** Waits for the work that finished runs leave behind, so that it is counted. */
  settle?(): Promise<void>;
  /** CPU so far, by process or store. */
  cpuMs(): Record<string, number>;
  stop(): Promise<void>;
}

export async function runMany(contender: Contender, runs: number, concurrency: number): Promise<void> {
  const runOne = async () => {
    const answer = await contender.run();
    if (answer !== ANSWER) throw new Error(`A run of ${contender.name} ended with: ${answer}`);
  };
  await pMap(Array.from({ length: runs }), runOne, { concurrency });
}
