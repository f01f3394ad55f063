import { api } from '../api/gateway';
import { store } from '../api/store';
import { token } from '../api/token';
import { Copyable } from '../ui/copyable';
import { Dialog } from '../ui/dialog';
import { when } from '../ui/format';

interface Issued {
  name: string;
  token?: string;
  link?: { code: string; expires_at: string };
}

/** What was just issued, which is shown this once. */
const issued = store<Issued | undefined>(undefined);
token.subscribe(() => issued.set(undefined));

export async function issueLink(name: string): Promise<void> {
  issued.set({ name, link: await api.call('POST /v1/humans/:name/sign-in-link', { name }) });
}

/** The token is shown even if no link can be had, since it cannot be read again. */
export async function showToken({ name, token }: { name: string; token: string }): Promise<void> {
  const link = await api.call('POST /v1/humans/:name/sign-in-link', { name }).catch(() => undefined);
  issued.set({ name, token, link });
}

export function IssuedDialog() {
  const shown = issued.use();
  if (!shown) return null;
  const { name, token, link } = shown;
  return (
    <Dialog title={`New ${token ? 'token' : 'link'} for ${name}`} close={() => issued.set(undefined)}>
      <p className="notice warn">Copy it now. It is not shown again.</p>
      {link && (
        <Copyable
          label="Sign-in link"
          value={`${location.origin}/#code=${link.code}`}
          hint={`Whoever opens it is signed in as ${name}. It works once, until ${when(link.expires_at)}.`}
        />
      )}
      {token && (
        <Copyable
          label="Token"
          value={token}
          hint="For the command line, as CONVOKE_TOKEN, and for programs. It also signs in here."
        />
      )}
    </Dialog>
  );
}
