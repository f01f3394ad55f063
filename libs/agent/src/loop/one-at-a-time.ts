const lastOf = new Map<string, Promise<unknown>>();

/** Runs the work of one key in order, within this process. */
export function oneAtATime<T>(key: string, work: () => Promise<T>): Promise<T> {
  const done = (lastOf.get(key) ?? Promise.resolve()).then(work, work);
  const forget = () => lastOf.get(key) === done && lastOf.delete(key);
  lastOf.set(key, done);
  done.then(forget, forget);
  return done;
}
