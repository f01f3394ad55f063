import { showCertificates, showPackageFolder } from '../named-files';
import { expandHome } from '../paths';
import { withoutUrlCredentials } from '../urls';
import type { View } from '../view';
import type { Clean } from './allow-list';

/** The kinds of setting that are kept. Those that name files have them shown. */
export type Values = Record<'plain' | 'certificates' | 'packages', Clean>;

export function valueCleaners(view: View, env: NodeJS.ProcessEnv, home: string): Values {
  const plain: Clean = (value) => {
    // A variable at the start stands for an address or a folder. One further on is most likely a token.
    const expanded = value.replace(/^\$\{(?:env\.)?(\w+)\}/, (whole, name: string) =>
      /^(\/|https?:\/\/)/.test(env[name] ?? '') ? (env[name] ?? '') : whole,
    );
    const clean = withoutUrlCredentials(expandHome(expanded, home));
    return clean.includes('${') ? undefined : clean;
  };
  return {
    plain,
    certificates(value) {
      const path = plain(value);
      if (path) showCertificates(view, path);
      return path;
    },
    packages(value) {
      const locations = plain(value);
      for (const location of locations?.split(/[\s,|]+/) ?? []) showPackageFolder(view, location);
      return locations;
    },
  };
}
