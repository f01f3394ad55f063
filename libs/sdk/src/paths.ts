import { Problem } from '@convoke/contracts';
import type { Args, Route } from './route-types';

type Values = Partial<Record<string, string | number | boolean | null>>;

export const methodOf = (route: Route): string => route.slice(0, route.indexOf(' '));

/** Every value stays one segment, or one value of the query. Only a `*` parameter keeps its slashes. */
export function pathOf<R extends Route>(route: R, args?: Args<R>): string {
  const { body, ...rest } = (args ?? {}) as Values;
  const path = route.slice(route.indexOf(' ') + 1).replace(/([:*])(\w+)/g, (_, kind, name: string) => {
    const value = String(rest[name] ?? '');
    delete rest[name];
    return (kind === '*' ? value.split('/') : [value]).map(encodeURIComponent).join('/');
  });
  const query = Object.entries(rest).flatMap(([name, value]) =>
    value == null ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return query.length > 0 ? `${path}?${query.join('&')}` : path;
}

/** No escape protects these: `DELETE /v1/agents/a/files/..` would arrive as `DELETE /v1/agents/a/`. */
export function refuseOtherRoute(path: string): void {
  const name = /\/(\.{0,2})(?:[/?]|$)/.exec(path)?.[1];
  if (name !== undefined) throw new Problem('invalid', `"${name}" cannot be a name or an id.`);
}
