import { randomBytes, scryptSync, timingSafeEqual } from 'node:crypto';

const salt = randomBytes(16);
const hash = (password) => scryptSync(password, salt, 32);
const accounts = new Map([['demo@example.com', hash('sample-password')]]);

export function passwordMatches(email, password) {
  const given = hash(password);
  return accounts.has(email) && timingSafeEqual(accounts.get(email), given);
}
