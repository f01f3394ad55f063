import { useRef, useState } from 'react';

/** The second click of a double-click, which may land on a button that was not there for the first. */
export const isRepeat = ({ detail }: { detail: number }): boolean => detail > 1;

interface Task<T> {
  work: (given: T) => Promise<unknown>;
  onError: (error: Error) => void;
}

/** Work that is not started again while it is under way. */
export function useOnce<T = void>({ work, onError }: Task<T>) {
  // State alone would come too late for two clicks in one frame.
  const underWay = useRef(false);
  const [busy, setBusy] = useState(false);
  function start(given: T): void {
    if (underWay.current) return;
    setBusy((underWay.current = true));
    void work(given)
      .catch(onError)
      .finally(() => setBusy((underWay.current = false)));
  }
  return { start, busy };
}
