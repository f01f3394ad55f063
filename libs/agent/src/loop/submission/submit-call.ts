/** A submission waits, is approved and is recovered as a call is, so it is kept among the calls. No tool can have this name. */
export const SUBMIT = '(submit)';
