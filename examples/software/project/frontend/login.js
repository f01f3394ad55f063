/** Resolves to `{ token }`, or to `{ message }` for the user. `send` works like `fetch`. */
export async function submitLogin({ email, password }, send) {
  if (!email && !password) return { message: 'Enter your email and password.' };
  const response = await send('/api/login', {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ username: email, password }),
  }).catch(() => null);
  // TODO: tell a wrong password from a server that is down.
  if (!response?.ok) return { message: 'Login is unavailable. Try again later.' };
  return { token: (await response.json()).token };
}
