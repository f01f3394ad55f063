import { refusal, send, type ApiError } from './client';
import { setToken } from './token';

/** Ends the session at the gateway, so that no copy of it works, and then forgets it. */
export async function signOut(): Promise<void> {
  const fault = await send('POST', '/sign-out').then(
    () => null,
    // 400 is for a token that an earlier version kept in place of a session.
    (error: ApiError) =>
      error.status === 400
        ? null
        : `This browser has forgotten your session, but the gateway has not ended it. ${error.message}`,
  );
  setToken(null);
  refusal.set(fault);
}
