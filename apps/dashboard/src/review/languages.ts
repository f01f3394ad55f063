import { refractor } from 'refractor';
import jsx from 'refractor/jsx';
import toml from 'refractor/toml';
import tsx from 'refractor/tsx';
import type { Highlighting } from '../ui/diff-tokens';

for (const language of [jsx, toml, tsx]) refractor.register(language);
refractor.alias({
  javascript: ['mjs', 'cjs'],
  typescript: ['mts', 'cts'],
  rust: 'rs',
  c: 'h',
  cpp: ['cc', 'hpp'],
});

/** The diff component takes a tree's children, as an earlier refractor gave them. */
const highlighter = {
  highlight: (text: string, language: string) => refractor.highlight(text, language).children,
};

export const highlightingFor = (extension: string): Highlighting | null =>
  refractor.listLanguages().includes(extension)
    ? { highlight: true, language: extension, refractor: highlighter }
    : null;
