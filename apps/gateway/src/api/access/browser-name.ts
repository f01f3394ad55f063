/** The first that matches counts, since each browser also claims to be its ancestors. */
const BROWSERS = {
  Edge: /\bEdg\w*\//,
  Opera: /\bOPR\//,
  Firefox: /\b(Firefox|FxiOS)\//,
  Chrome: /(Chrome|CriOS)\//,
  Safari: /\bSafari\//,
};
const SYSTEMS = {
  Android: /Android/,
  iOS: /iPhone|iPad/,
  ChromeOS: /CrOS/,
  Windows: /Windows/,
  macOS: /Macintosh/,
  Linux: /Linux/,
};

/** Such as "Firefox on Linux". A program that is no browser goes by its first word. */
export function browserName(userAgent = ''): string | null {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (known) => Object.entries(known).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  if (!browser) return /^[\w.-]{1,40}/.exec(userAgent)?.[0] ?? null;
  return system ? `${browser} on ${system}` : browser;
}
