import { store } from './store';

const KEY = 'convoke.token';

export const token = store(localStorage.getItem(KEY));

export function setToken(value: string | null): void {
  if (value) localStorage.setItem(KEY, value);
  else localStorage.removeItem(KEY);
  token.set(value);
}

/** `convoke serve` prints a link that ends in `#token=`. The token must not stay in the address. */
export function takeTokenFromAddress(): void {
  const given = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!given) return;
  history.replaceState(null, '', `${location.pathname}#/`);
  setToken(new URLSearchParams(`token=${given.replaceAll('+', '%2B')}`).get('token'));
}

// Signing in or out in one tab does so in all.
addEventListener('storage', () => token.set(localStorage.getItem(KEY)));
