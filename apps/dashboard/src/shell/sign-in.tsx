import { KeyRound } from 'lucide-react';
import { refusal } from '../api/gateway';
import { useOne } from '../api/queries';
import { sessionFor } from '../api/sign-in-link';
import { beginSingleSignOn } from '../api/single-sign-on';
import { setToken } from '../api/token';
import { Form, Input, type Values } from '../ui/form';
import { isRepeat, useOnce } from '../ui/once';

async function signIn(values: Values): Promise<void> {
  refusal.set(null);
  setToken(await sessionFor(values.text('token')).finally(() => refusal.set(null)));
}

function SingleSignOn() {
  const { start, busy } = useOnce({
    work: beginSingleSignOn,
    onError: ({ message }) => refusal.set(message),
  });
  return (
    <>
      <button className="primary" aria-busy={busy} onClick={(event) => isRepeat(event) || start()}>
        <KeyRound /> Use single sign-on
      </button>
      <p className="or">or</p>
    </>
  );
}

export function SignIn() {
  const why = refusal.use();
  const hasSso = useOne('GET /sign-in').data?.sso;
  return (
    <main className="door">
      <div className={hasSso ? 'card with-sso' : 'card'}>
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Convoke</h1>
        {why && (
          <p className="notice warn" role="alert">
            {why}
          </p>
        )}
        {hasSso && <SingleSignOn />}
        <Form submit="Sign in" save={signIn}>
          <Input
            label="Token"
            name="token"
            type="password"
            required
            autoFocus
            hint={
              <>
                Open the link that <code>convoke serve</code> prints, or paste the token that an administrator
                gave you.
              </>
            }
          />
        </Form>
      </div>
    </main>
  );
}
