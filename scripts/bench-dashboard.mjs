// Measures how soon a large board and a long run are usable in Chromium, and how soon they show a change.
import { setUp } from './set-up.mjs';

const TARGETS_MS = { usableMs: ['usable', 2000], updateMs: ['shows an update', 200] };

setUp();
const { importSource } = await import('./bundle.mjs');
const { withServer } = await import('./serving.mjs');
const { ensureChromium } = await importSource('libs/testing/src/chromium.ts');
const { timeDashboard } = await importSource('test/bench/dashboard.ts');

await ensureChromium();
for (const timing of await withServer([], ({ url, token }) => timeDashboard(url, token))) {
  for (const [key, [label, targetMs]] of Object.entries(TARGETS_MS)) {
    const times = timing[key].toSorted((a, b) => a - b);
    const missed = times.filter((ms) => ms > targetMs).length;
    console.log(
      `${timing.subject}: ${label} in ${times[times.length >> 1]} ms (median), ${times.at(-1)} ms at worst; ${missed} of ${times.length} missed the target of ${targetMs} ms`,
    );
  }
}
