import { api, refusal } from '../api/gateway';
import { setToken } from '../api/token';
import { Form, Input, type Values } from '../ui/form';

async function signIn(values: Values): Promise<void> {
  const given = values.text('token');
  refusal.set(null);
  // The browser keeps a session, which signing out can end, and never the token itself.
  const headers = { Authorization: `Bearer ${given}` };
  const body = await api.call('POST /v1/sign-in-codes', {}, { headers }).finally(() => refusal.set(null));
  setToken((await api.call('POST /sign-in', { body })).token);
}

export function SignIn() {
  const why = refusal.use();
  return (
    <main className="door">
      <div className="card">
        <img src="icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to Convoke</h1>
        {why && <p className="notice warn">{why}</p>}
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
