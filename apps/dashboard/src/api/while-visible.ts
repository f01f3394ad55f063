import { ApiError, type Disconnected, type FollowOptions } from '@convoke/sdk';

/** A hidden tab lets go of its streams: a browser has six connections to one host for all its tabs. */
export function whileVisible(signal: AbortSignal): FollowOptions {
  const nextChange = (then: () => void) =>
    document.addEventListener('visibilitychange', then, { once: true, signal });
  let hiding: AbortController | undefined;
  return {
    signal,
    async beforeConnecting() {
      if (document.hidden) await new Promise<void>(nextChange);
      if (hiding && !hiding.signal.aborted) return hiding.signal;
      const next = (hiding = new AbortController());
      nextChange(() => next.abort());
      return next.signal;
    },
  };
}

/** Asking again would get the same answer. */
export const isRefused = ({ error }: Disconnected): boolean =>
  error instanceof ApiError && [401, 403, 404].includes(error.status);
