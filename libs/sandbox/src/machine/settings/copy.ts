import { basename, join } from 'node:path';
import { ifReadable } from '../paths';
import { readText } from '../text';
import type { View } from '../view';
import { isTable, keepAllowed, merge, type Table } from './allow-list';
import { settingsFiles, type SettingsFile, type Whereabouts } from './catalogue';
import { cleanMavenSettings } from './maven';
import { valueCleaners } from './values';

/** A file that does not parse gives nothing. The parser's message is dropped, since it quotes the file. */
function readAllowed(source: string, { format, allowed }: SettingsFile): Table | undefined {
  const text = readText(source);
  const table = text && ifReadable(() => format.parse(text));
  return isTable(table) ? keepAllowed(table, allowed) : undefined;
}

/** Gives the sandbox the package managers' settings, without credentials. Call it once all else is masked. */
export function copySettings(view: View, whereabouts: Whereabouts): void {
  const { env, home } = whereabouts;
  const values = valueCleaners(view, env, home);
  for (const file of settingsFiles(whereabouts, values)) {
    const sources = file.sources.flatMap((source) => (source && view.realPath(source)) || []);
    for (const source of sources) view.mask(source);
    const tables = sources.map((source) => readAllowed(source, file)).filter(isTable);
    if (tables.length) view.write(join(home, file.target), file.format.stringify(tables.reduce(merge)));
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
