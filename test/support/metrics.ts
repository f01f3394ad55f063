import { until } from '@convoke/testing';
import type { Stack } from './stack';

/** What the latest process of each service answers to a scrape. */
export async function scrape({ logs }: Pick<Stack, 'logs'>, ...services: string[]): Promise<string> {
  const urls = new Map<string, string>();
  for (const line of logs) {
    const { service, msg, metrics_url } = JSON.parse(line) as Record<
      'service' | 'msg' | 'metrics_url',
      string
    >;
    if (msg === 'Started' && (services.length === 0 || services.includes(service)))
      urls.set(service, metrics_url);
    if (msg === 'Stopped') urls.delete(service);
  }
  return (await Promise.all([...urls.values()].map(async (url) => (await fetch(url)).text()))).join('\n');
}

/** The lines of a scrape that have a metric's name and each of these labels, written `name="value"`. */
export const samples = (scraped: string, name: string, ...labels: string[]): string[] =>
  scraped
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) && labels.every((label) => line.includes(label)));

/** Their sum, or NaN if there is none. */
export function total(scraped: string, name: string, ...labels: string[]): number {
  const found = samples(scraped, name, ...labels);
  return found.length === 0 ? NaN : found.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export const untilScraped = (stack: Stack, what: string, holds: (scraped: string) => boolean) =>
  until(what, async () => {
    const scraped = await scrape(stack);
    return holds(scraped) && scraped;
  });
