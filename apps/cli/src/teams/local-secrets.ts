import { Problem } from '@convoke/contracts';
import type { SecretSource } from '@convoke/models';

/** Reads a team file's `env:NAME` in this command's own environment, with no server and no home. */
export function localSecrets(env = process.env): SecretSource {
  const resolved = new Set<string>();
  return {
    resolve(reference) {
      if (!reference.startsWith('env:')) return reference;
      const name = reference.slice('env:'.length).trim();
      const value = env[name]?.trim();
      if (!value) throw new Problem('invalid', `${name} is not set. Export it, or put it in .env.`);
      if (!/^https?:\/\/[^@?]*$/i.test(value)) resolved.add(value);
      return value;
    },
    redact: (text) => [...resolved].reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text),
  };
}
