/** Fails work beyond `max` at once. A look-up or a dial can outlive its client, so counting connections does not bound them. */
export function atMost(max: number, what: string): <T>(work: () => Promise<T>) => Promise<T> {
  let running = 0;
  return async (work) => {
    if (running === max) throw new Error(`this sandbox already waits for ${max} ${what}`);
    running++;
    try {
      return await work();
    } finally {
      running--;
    }
  };
}
