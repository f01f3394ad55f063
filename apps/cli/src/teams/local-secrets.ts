import { Problem } from '@convoke/contracts';
import type { SecretSource } from '@convoke/models';
import { Redactor, variableIn, type SentWith, type Variables } from '@convoke/secrets';

/** Reads a team file's `env:NAME` in this command's own variables, with no server and no home. */
export function localSecrets(variables: Variables): SecretSource {
  const redactor = new Redactor();
  function reveal(reference: string): string {
    const name = variableIn(reference);
    const value = name === undefined ? reference : variables.find(name)?.value;
    if (value === undefined)
      throw new Problem('invalid', `${name} is not set. Export it, or put it in .env.`);
    return value;
  }
  return {
    resolve(reference: string, sentWith: SentWith = {}, name = 'key') {
      const value = reveal(reference);
      variables.refuseForeignKeys(reference, sentWith, reveal);
      redactor.learn(name, value);
      return value;
    },
    redact: (text) => redactor.redact(text),
  };
}
