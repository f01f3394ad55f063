import { execa } from 'execa';

/** The ids of the processes whose command line holds `mark`. */
export async function processesWith(mark: string): Promise<number[]> {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'pid=,args=']);
  return stdout.split('\n').flatMap((line) => (line.includes(mark) ? [Number.parseInt(line)] : []));
}
