import { Client } from '@convoke/sdk';
import { boundedFetch } from './bounded-fetch';
import { store } from './store';
import { setToken, token } from './token';

/** Why the last token stopped working, for the sign-in screen. */
export const refusal = store<string | null>(null);

export const api = new Client({
  server: () => ({ url: '', token: token.get() }),
  fetch: boundedFetch,
  advice: 'Check that `convoke serve` is running.',
  onRefused({ status, message }, used) {
    if (status !== 401 || used.token !== token.get()) return;
    refusal.set(message);
    setToken(null);
  },
});
