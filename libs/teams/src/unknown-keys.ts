import { budgetSchema, policiesSchema } from '@convoke/contracts';
import type { Findings } from './findings';
import { formatPath, type Path, type Position } from './places';
import { fold, nearest, nearMiss, quote } from './spelling';

/** Sections in which an ignored key would silently switch a guard off. */
const GUARDS = ['approvals', 'policies', 'budget'];
/** Keys elsewhere whose loss would do the same. */
const GUARD_KEYS = [
  'budget',
  'check',
  'read_only',
  'only_tools',
  'denied_tools',
  'include_tools',
  'exclude_tools',
  'allowed_domains',
  'delegation_policy',
];
const GUARD_OF_KEY = new Map([
  ...Object.keys(policiesSchema.shape).map((key) => [fold(key), 'policies'] as const),
  ...Object.keys(budgetSchema.shape).map((key) => [fold(key), 'budget'] as const),
]);

/** A shared stem catches `policy` and `approval_rules`, which are more than a slip away. */
const guardLike = (key: string): string | undefined =>
  nearMiss(key, GUARDS) ?? GUARDS.find((guard) => fold(key).startsWith(guard.slice(0, 5)));

export function reportUnknownKey(
  { key, known, parent, position }: { key: string; known: string[]; parent: Path; position?: Position },
  findings: Findings,
): void {
  const unknown = `unknown key ${quote(key)}${parent.length > 0 ? ` in ${formatPath(parent)}` : ''}`;
  if (parent.length === 0) {
    // As in Compose files, these hold anchors.
    if (/^x-/i.test(key)) return;

    const section = GUARD_OF_KEY.get(fold(key));
    if (section) return findings.fault(`${unknown}; indent it under "${section}"`, position);
    const guard = guardLike(key);
    if (guard) return findings.fault(`${unknown}; did you mean "${guard}"?`, position);
  }
  const isOfAgentsBudget = parent[0] === 'agents' && parent[2] === 'budget';
  if (GUARDS.includes(fold(key))) return findings.fault(`${unknown}; it belongs at the top level`, position);

  if (isOfAgentsBudget && GUARD_OF_KEY.get(fold(key)) === 'budget')
    return findings.fault(
      `${unknown}; put it under daily or monthly, or in the top level's budget`,
      position,
    );

  const match = quote(nearest(key, known) ?? '');
  const advice = nearMiss(key, known) ? `did you mean ${match}?` : `the nearest known key is ${match}`;
  const isGuard =
    GUARDS.includes(String(parent[0])) || isOfAgentsBudget || GUARD_KEYS.includes(nearMiss(key, known) ?? '');
  if (isGuard) findings.fault(`${unknown}; ${advice}`, position);
  else findings.warn(`${unknown} is ignored; ${advice}`, position);
}
