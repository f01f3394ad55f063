export { plural } from '@convoke/contracts';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const moment = new Intl.DateTimeFormat(undefined, {
  year: 'numeric',
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  timeZoneName: 'short',
});
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'long', hourCycle: 'h23' });

export const count = (n: number): string => compact.format(n);
/** In the browser's zone, which it names. It stays on one line. */
export const when = (iso: string): string => moment.format(new Date(iso)).replaceAll(' ', '\u00a0');
export const timeOfDay = (iso: string): string => clock.format(new Date(iso));
export const tokensOf = (usage: { input_tokens: number; output_tokens: number }): number =>
  usage.input_tokens + usage.output_tokens;

/** `in_progress` becomes "In progress". */
export const words = (name: string): string =>
  name.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());

export function bytes(n: number): string {
  if (n < 1024) return `${n} B`;
  return n < 2 ** 20 ? `${(n / 1024).toFixed(1)} KB` : `${(n / 2 ** 20).toFixed(1)} MB`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const firstLine = (text: string): string => text.trim().slice(0, 300).split('\n')[0] ?? '';
