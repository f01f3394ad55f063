import type { ApiError } from '@convoke/sdk';
import { forgetDrafts } from '../ui/draft';
import { api, refusal } from './gateway';
import { setToken } from './token';

/** Ends the session at the gateway, so that no copy of it works, and then forgets it. */
export async function signOut(): Promise<void> {
  const fault = await api.call('POST /sign-out').then(
    () => null,
    // A token that the first release kept in place of a session has no session to end.
    (error: ApiError) =>
      error.status === 400
        ? null
        : `This browser has forgotten your session, but the gateway has not ended it. ${error.message}`,
  );
  forgetDrafts();
  setToken(null);
  refusal.set(fault);
}
