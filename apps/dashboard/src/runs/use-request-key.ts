import { useKept } from '../ui/draft';

/** `crypto.randomUUID` is missing over plain HTTP. */
export const randomName = (): string =>
  [...crypto.getRandomValues(new BigUint64Array(2))].map((part) => part.toString(36)).join('');

interface Attempt {
  key: string;
  request: string;
  files: string[];
}

/**
 * Gives the headers with which a request that is sent again counts once. The key is part of the draft, so it outlasts
 * a reload and goes when the draft does. Files do not outlast a reload, so a request that only lacks some is the same.
 */
export function useRequestKey() {
  const [last, keep] = useKept<Attempt | null>('attempt', null);
  return (body: object, attached: File[] = []): Record<string, string> => {
    const request = JSON.stringify(body);
    const files = attached.map(({ name, size, lastModified }) => `${name} ${size} ${lastModified}`);
    const isRepeat = last?.request === request && files.every((file) => last.files.includes(file));
    const attempt = isRepeat ? last : { key: randomName(), request, files };
    keep(attempt);
    return { 'Idempotency-Key': attempt.key };
  };
}
