import { createContext, Script } from 'node:vm';

const CALL = new Script('work()');
/** A context takes a millisecond to make, so all calls share one. It isolates nothing: it only has a timeout. */
let context: { work?: () => unknown } | undefined;

/** Stops synchronous work, such as a pattern that backtracks, before it stalls every turn in the process. */
export function withinTime<T>(timeoutMs: number, work: () => T, late: () => T): T {
  context ??= createContext({});
  context.work = work;
  try {
    return CALL.runInContext(context, { timeout: timeoutMs }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return late();
  } finally {
    context.work = undefined;
  }
}
