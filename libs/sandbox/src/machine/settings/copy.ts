import { basename, join } from 'node:path';
import { attempt } from '../../attempt';
import { installPrefix } from '../installs';
import { bundleOf } from '../named-files';
import { readText } from '../text';
import type { View } from '../view';
import { isTable, keepAllowed, merge, type Table } from './allow-list';
import { settingsFiles, type SettingsFile, type Whereabouts } from './catalogue';
import { cleanMavenSettings } from './maven';
import { valueCleaners } from './values';

/** A file that does not parse gives nothing. The parser's message is dropped, since it quotes the file. */
function readAllowed(source: string, { format, allowed }: SettingsFile): Table | undefined {
  const text = readText(source);
  const table = text && attempt(() => format.parse(text));
  return isTable(table) ? keepAllowed(table, allowed) : undefined;
}

/** With a `cafile`, which a system's own npmrc often has, npm would pass over NODE_EXTRA_CA_CERTS. */
function withExtraCertificates(view: View, table: Table, { env, home }: Whereabouts): Table {
  const { NODE_EXTRA_CA_CERTS: extra } = env;
  if (typeof table.cafile !== 'string' || !extra || extra === table.cafile) return table;
  const cafile = join(installPrefix(home), 'certificates.pem');
  view.write(cafile, bundleOf([table.cafile, extra]));
  return { ...table, cafile };
}

/** Gives the sandbox the package managers' settings, without credentials. Call it once all else is masked. */
export function copySettings(view: View, whereabouts: Whereabouts): void {
  const { env, home } = whereabouts;
  const values = valueCleaners(view, env, home);
  for (const file of settingsFiles(whereabouts, values)) {
    const sources = file.sources.flatMap((source) => (source && view.realPath(source)) || []);
    for (const source of sources) view.mask(source);
    const tables = sources.map((source) => readAllowed(source, file)).filter(isTable);
    if (!tables.length) continue;
    const table = tables.reduce(merge);
    view.write(
      join(home, file.target),
      file.format.stringify(withExtraCertificates(view, table, whereabouts)),
    );
  }

  const maven = (path: string) => cleanMavenSettings(readText(path) ?? '', values);
  const installed = view
    .maskedPaths()
    .filter((path) => basename(path) === 'settings.xml' && view.isShown(path));
  for (const path of installed) view.replace(path, maven(path));
  for (const path of ['/etc/maven/settings.xml', join(home, '.m2/settings.xml')]) {
    if (view.realPath(path)) view.write(path, maven(path));
  }
}
