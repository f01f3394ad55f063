import { api } from './gateway';

const KEY = 'convoke.sign-ins';
/** Several tabs can be signing in at once. */
const MAX_BEGUN = 10;

interface Begun {
  state: string;
  /** The secret that shows this to be the browser that began. */
  attempt: string;
  page: string;
}

const begun = () => JSON.parse(localStorage.getItem(KEY) ?? '[]') as Begun[];
const keep = (all: Begun[]) => localStorage.setItem(KEY, JSON.stringify(all.slice(-MAX_BEGUN)));

/** Leaves for the identity provider's own page. */
export async function beginSingleSignOn(): Promise<void> {
  const { authorization_url, ...secrets } = await api.call('POST /sign-in/sso', {
    body: { origin: location.origin },
  });
  keep([...begun(), { ...secrets, page: location.hash.slice(1) || '/' }]);
  location.assign(authorization_url);
}

/** Returns a session. Also after a refusal it goes to the page that was asked for, so that another try leads there. */
export async function finishSingleSignOn(query: string, goTo: (page: string) => void): Promise<string> {
  const state = new URLSearchParams(query).get('state');
  const own = begun().find((each) => each.state === state);
  if (!own) throw new Error('This sign-in was not begun in this browser, or is used up. Sign in again.');
  keep(begun().filter((each) => each.state !== state));
  goTo(own.page);
  return (await api.call('POST /sign-in/sso/finish', { body: { attempt: own.attempt, query } })).token;
}
