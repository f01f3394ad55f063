import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Log } from './log';
import { Secrets } from './secrets';

const VALUE = 'sk-0123456789';
const secretsOf = (env: NodeJS.ProcessEnv = {}) => new Secrets('the first secret key', env);

describe('sealing', () => {
  it('gives any literal back to another service with the same key', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme' }), (value) => {
        expect(secretsOf().resolve(secretsOf().seal(value))).toBe(value);
      }),
      { seed: 7, numRuns: 50 },
    );
  });

  it('hides the literal, the same way each time', () => {
    const sealed = secretsOf().seal(VALUE);
    expect(sealed).toMatch(/^sealed:1:/);
    expect(Buffer.from(sealed.slice('sealed:1:'.length), 'base64url').includes(VALUE)).toBe(false);
    expect(secretsOf().seal(VALUE)).toBe(sealed);
  });

  it('leaves references and sealed values as they are', () => {
    for (const value of ['env:MY_KEY', secretsOf().seal(VALUE)]) expect(secretsOf().seal(value)).toBe(value);
  });

  it('names CONVOKE_SECRET_KEY when a value was sealed with another', () => {
    expect(() => new Secrets('the second secret key', {}).resolve(secretsOf().seal(VALUE))).toThrow(
      'encrypted with another CONVOKE_SECRET_KEY. Restore that key, or apply the team again.',
    );
  });
});

it('resolves a reference without the white space round its value, and names one that is unset', () => {
  const secrets = secretsOf({ PASS: ` ${VALUE}\r\n`, BLANK: ' ' });
  expect(secrets.resolve('env:PASS')).toBe(VALUE);
  expect(() => secrets.resolve('env:BLANK')).toThrow('BLANK is not set');
});

describe('redaction', () => {
  it('takes out variables with the name of a secret, and leaves other and short ones', () => {
    const secrets = secretsOf({ A_KEY: VALUE, B_TOKEN: `${VALUE}-longer`, C_KEY: 'none', HOME: '/home/ada' });
    expect(secrets.redact(`${VALUE}-longer ${VALUE} none /home/ada`)).toBe(
      '[redacted] [redacted] none /home/ada',
    );
  });

  it('takes out whatever it has resolved, also without its scheme', () => {
    const secrets = secretsOf({ HEADER: 'Bearer abcde12345' });
    secrets.resolve('env:HEADER');
    secrets.resolve(secretsOf().seal(VALUE));
    expect(secrets.redact(`abcde12345 ${VALUE}`)).toBe('[redacted] [redacted]');
  });

  it("takes out an address's password and query, and leaves its host", () => {
    const url = `https://ada:long-password@models.example/v1?key=${VALUE}`;
    const secrets = secretsOf({ ADDRESS: url });
    secrets.resolve('env:ADDRESS');
    expect(secrets.redact(url)).toBe('https://ada:[redacted]@models.example/v1?key=[redacted]');
  });

  it('takes out the password of REDIS_URL', () => {
    const secrets = secretsOf({ REDIS_URL: 'redis://:long-p%40ssword@127.0.0.1:6379' });
    expect(secrets.redact('AUTH long-p@ssword at 127.0.0.1:6379')).toBe('AUTH [redacted] at 127.0.0.1:6379');
  });

  it('takes out both passwords of a REDIS_URL with several hosts', () => {
    const REDIS_URL =
      'rediss+sentinel://:long,password@one:26379,two:26379/main?sentinel_password=another+one';
    expect(secretsOf({ REDIS_URL }).redact('long,password another+one two:26379')).toBe(
      '[redacted] [redacted] two:26379',
    );
  });

  it.each([VALUE, 'pass"word\\0123'])('keeps %s out of the log', (value) => {
    const lines: string[] = [];
    const log = new Log('manager', 'info', secretsOf({ DB_PASSWORD: value }), {
      write: (line) => lines.push(line),
    });
    log.error({ err: new Error(`Refused ${value}`) }, `Sent ${value}`);
    expect(JSON.parse(lines.join(''))).toMatchObject({
      msg: 'Sent [redacted]',
      err: { message: 'Refused [redacted]' },
    });
  });
});
