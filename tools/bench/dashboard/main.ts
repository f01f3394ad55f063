// Measures how soon a large board and a long run are usable in Chromium, and how soon they show a change.
// Given names of cases, it runs only those.
import { ensureChromium } from '@convoke/testing';
import { build } from '../../set-up/program';
import { withServer } from '../../set-up/server';
import { timeDashboard } from './measure';
import { timeReview } from './review';
import { timeSearch } from './search';
import { timeTenWindows } from './ten-windows';

const TARGETS = [
  { key: 'usableMs', label: 'usable', targetMs: 2000 },
  { key: 'updateMs', label: 'shows an update', targetMs: 200 },
] as const;

async function screens(): Promise<void> {
  for (const timing of await withServer([], ({ url, token }) => timeDashboard(url, token))) {
    for (const { key, label, targetMs } of TARGETS) {
      const times = timing[key].toSorted((a, b) => a - b);
      const missed = times.filter((ms) => ms > targetMs).length;
      console.log(
        `${timing.subject}: ${label} in ${times[times.length >> 1]} ms (median), ${times.at(-1)} ms at worst; ${missed} of ${times.length} missed the target of ${targetMs} ms`,
      );
    }
  }
}

/** Each starts a server of its own, and prints its figures. */
const CASES: Record<string, () => Promise<void>> = {
  screens,
  search: async () => console.log(await timeSearch()),
  review: async () => console.log(await withServer([], ({ url, token }) => timeReview(url, token))),
  windows: async () => console.log(await withServer([], ({ url, token }) => timeTenWindows(url, token))),
};

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(CASES, name));
if (unknown) throw new Error(`There is no case "${unknown}". Choose from ${Object.keys(CASES).join(', ')}.`);

build();
await ensureChromium();
for (const [name, measure] of Object.entries(CASES))
  if (asked.length === 0 || asked.includes(name)) await measure();
