import { api, refusal } from './gateway';
import { setToken, token } from './token';

/** `convoke serve` prints a link that ends in `#code=`. The code works once, and buys a session. */
export async function followSignInLink(): Promise<void> {
  const code = /^#code=(.+)$/.exec(location.hash)?.[1];
  if (!code) return;
  history.replaceState(null, '', `${location.pathname}#/`);
  const earlier = token.get();
  try {
    setToken((await api.call('POST /sign-in', { body: { code } })).token);
  } catch (error) {
    // Whoever opens their link a second time stays signed in.
    setToken(earlier);
    refusal.set(earlier ? null : (error as Error).message);
  }
}
