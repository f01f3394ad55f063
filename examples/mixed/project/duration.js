const SECONDS = { s: 1, m: 60, h: 3600 };

/** "1h30m" gives 5400. */
export function parseDuration(text) {
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/(\d+)([smh])/g)) total += amount * SECONDS[unit];
  return total;
}
