import { navigate } from '../ui/address';
import { api, refusal } from './gateway';
import { finishSingleSignOn } from './single-sign-on';
import { setToken, token } from './token';

/** The browser keeps a session, which signing out can end, and never the token itself. */
export async function sessionFor(given: string): Promise<string> {
  const headers = { Authorization: `Bearer ${given}` };
  const { code } = await api.call('POST /v1/sign-in-codes', {}, { headers });
  return (await api.call('POST /sign-in', { body: { code, pasted: true } })).token;
}

/** A link ends in `#code=`, which works once, and those of the first release in `#token=`. Single sign-on returns with `#sso=`. */
export async function followSignInLink(): Promise<void> {
  const [, kind, secret = ''] = /^#(code|token|sso)=(.*)$/.exec(location.hash) ?? [];
  if (!kind) return;
  history.replaceState(null, '', `${location.pathname}#/`);
  const earlier = token.get();
  try {
    if (kind === 'sso')
      setToken(await finishSingleSignOn(secret, (page) => navigate(page, { replace: true })));
    else if (kind === 'token') setToken(await sessionFor(secret));
    else setToken((await api.call('POST /sign-in', { body: { code: secret } })).token);
    refusal.set(null);
  } catch (error) {
    // Whoever opens their link a second time stays signed in.
    setToken(earlier);
    refusal.set(earlier ? null : (error as Error).message);
  }
}
