// Measures how soon a large board and a long run are usable in Chromium, and how soon they show a change.
import { ensureChromium } from '@convoke/testing';
import { build } from '../../set-up/program';
import { withServer } from '../../set-up/server';
import { timeDashboard } from './measure';
import { timeReview } from './review';

const TARGETS = [
  { key: 'usableMs', label: 'usable', targetMs: 2000 },
  { key: 'updateMs', label: 'shows an update', targetMs: 200 },
] as const;

build();

await ensureChromium();
for (const timing of await withServer([], ({ url, token }) => timeDashboard(url, token))) {
  for (const { key, label, targetMs } of TARGETS) {
    const times = timing[key].toSorted((a, b) => a - b);
    const missed = times.filter((ms) => ms > targetMs).length;
    console.log(
      `${timing.subject}: ${label} in ${times[times.length >> 1]} ms (median), ${times.at(-1)} ms at worst; ${missed} of ${times.length} missed the target of ${targetMs} ms`,
    );
  }
}
console.log(await withServer([], ({ url, token }) => timeReview(url, token)));
