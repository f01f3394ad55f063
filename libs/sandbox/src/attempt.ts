/** Undefined if it throws. For a file or a process that may be gone, or not ours to touch. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
