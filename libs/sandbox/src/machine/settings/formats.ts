import properties from 'dot-properties';
import ini from 'ini';
import * as toml from 'smol-toml';
import * as yaml from 'yaml';
import { isTable, type Table } from './allow-list';

export interface Format {
  parse(text: string): unknown;
  stringify(table: Table): string;
}

export const TOML: Format = {
  parse: (text) => toml.parse(text),
  stringify: (table) => toml.stringify(table),
};
export const NPMRC: Format = { parse: (text) => ini.parse(text), stringify: (table) => ini.stringify(table) };
export const YAML: Format = {
  // A warning would quote the file, with its tokens, in the log.
  parse: (text): unknown => yaml.parse(text, { logLevel: 'error' }),
  stringify: (table) => yaml.stringify(table),
};
export const PROPERTIES: Format = {
  parse: (text) => properties.parse(text),
  stringify: (table) => `${properties.stringify(table, { lineWidth: null })}\n`,
};

const lines = (table: Table, line: (key: string, value: string) => string): string =>
  Object.entries(table)
    .map(([key, value]) => `${line(key, String(value))}\n`)
    .join('');

/** As `go env -w` writes it: no quotes and no comments after a value. */
export const GO_ENV: Format = {
  parse: (text) =>
    Object.fromEntries([...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, key = '', value]) => [key, value])),
  stringify: (table) => lines(table, (key, value) => `${key}=${value}`),
};

/** Yarn 1's `key "value"`. */
export const YARNRC: Format = {
  parse: (text) =>
    Object.fromEntries(
      [...text.matchAll(/^"?([^\s"#]+)"?[ \t]+"?([^"\n]*?)"?[ \t]*$/gm)].map(([, key = '', value]) => [
        key,
        value,
      ]),
    ),
  stringify: (table) =>
    lines(
      table,
      (key, value) => `"${key}" ${/^(true|false|\d+)$/.test(value) ? value : JSON.stringify(value)}`,
    ),
};

/** Python's dialect of INI, in which a value may follow a colon and go on over indented lines. */
export const PIP_CONF: Format = {
  parse(text) {
    const sections = new Map<string, Map<string, string>>();
    let section = new Map<string, string>();
    let last: { key: string; indent: number } | undefined;
    for (const line of text.split('\n').filter((each) => !/^\s*([#;]|$)/.test(each))) {
      const indent = line.search(/\S/);
      const [, name] = /^\s*\[(.+)\]/.exec(line) ?? [];
      const [, key, value = ''] = /^([^=:]+)[=:](.*)/.exec(line) ?? [];
      if (last && indent > last.indent)
        section.set(last.key, `${section.get(last.key)} ${line.trim()}`.trim());
      else if (name) {
        sections.set(name, (section = new Map<string, string>()));
        last = undefined;
      } else if (key) {
        last = { key: key.trim().toLowerCase().replaceAll('_', '-'), indent };
        section.set(last.key, value.trim());
      }
    }
    return Object.fromEntries([...sections].map(([name, keys]) => [name, Object.fromEntries(keys)]));
  },
  stringify: (table) =>
    Object.entries(table)
      .map(
        ([name, keys]) =>
          `[${name}]\n${lines(isTable(keys) ? keys : {}, (key, value) => `${key} = ${value}`)}`,
      )
      .join(''),
};
