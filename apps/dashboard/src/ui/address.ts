import { useSyncExternalStore } from 'react';

/*
 * An address is `#/page?query`. The router's own hook for hashes puts the query before the `#`, where it would
 * follow the visitor from page to page.
 */

const parts = () => /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
export const currentPath = () => `/${parts()[1] ?? ''}`;
export const currentQuery = () => parts()[2] ?? '';

function subscribe(changed: () => void) {
  addEventListener('hashchange', changed);
  return () => removeEventListener('hashchange', changed);
}

export function navigate(to: string, { replace = false } = {}) {
  const oldURL = location.href;
  history[replace ? 'replaceState' : 'pushState'](null, '', `#${to}`);
  dispatchEvent(new HashChangeEvent('hashchange', { oldURL, newURL: location.href }));
}

export const useQueryString = () => useSyncExternalStore(subscribe, currentQuery);

export const useAddress = (): [string, typeof navigate] => [
  useSyncExternalStore(subscribe, currentPath),
  navigate,
];
useAddress.hrefs = (href: string) => `#${href}`;
useAddress.searchHook = useQueryString;
