import { store } from './store';

const KEY = 'convoke.token';

export const token = store(localStorage.getItem(KEY));

export function setToken(value: string | null): void {
  if (value) localStorage.setItem(KEY, value);
  else localStorage.removeItem(KEY);
  token.set(value);
}

// Signing in or out in one tab does so in all.
addEventListener('storage', () => token.set(localStorage.getItem(KEY)));
