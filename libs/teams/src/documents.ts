import { tidyPastedYaml } from '@convoke/contracts';
import {
  isScalar,
  LineCounter,
  parseAllDocuments,
  type Document,
  type ErrorCode,
  type ParseOptions,
  type SchemaOptions,
} from 'yaml';
import { Findings } from './findings';
import { TOO_DEEP } from './limits';

const TAB_INDENT = 'this line is indented with a tab; YAML needs spaces';

/** The library reports these slips at another line, or in words that do not name them. */
const SLIPS: [RegExp, string][] = [
  [/^(```|~~~)/m, 'this line is a Markdown code fence; keep only what is between it and its partner'],
  [/^\t+[\w-]/m, TAB_INDENT],
  [/^[ \t]*\/[/*]|(?<=[,{[] +)\/\//m, 'this is a comment as in JavaScript; delete it, or begin it with #'],
];

const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: TAB_INDENT,
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here, and put text that contains ": " in quotes',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

type Options = SchemaOptions & Pick<ParseOptions, 'uniqueKeys'>;

export interface Documents {
  /** Without the empty ones. */
  documents: [Document.Parsed, ...Document.Parsed[]];
  lineCounter: LineCounter;
}

/** Parses YAML or JSON that a person typed or pasted. Throws its faults of syntax, each with its line and its cause. */
export const parseYamlFile = (text: string, fileName: string, options: Options): Documents =>
  parseDocuments(text, new Findings(fileName), options);

export function parseDocuments(text: string, findings: Findings, options: Options): Documents {
  const lineCounter = new LineCounter();
  const source = tidyPastedYaml(text);
  // Pretty errors quote the line, which may hold a key.
  const all = parseAllDocuments(source, { ...options, lineCounter, prettyErrors: false });
  const errors = all.flatMap((document) => document.errors);
  for (const [slip, advice] of errors.length > 0 ? SLIPS : []) {
    const at = source.search(slip);
    if (at >= 0) findings.fault(advice, lineCounter.linePos(at));
  }
  findings.settle();
  for (const error of errors)
    findings.fault(SYNTAX_ADVICE[error.code] ?? error.message, lineCounter.linePos(error.pos[0]));
  findings.settle();
  const [first, ...others] = all.filter(
    ({ contents }) => contents && !(isScalar(contents) && !contents.source),
  );
  if (first) return { documents: [first, ...others], lineCounter };
  findings.fault('this file is empty');
  throw findings.refusal();
}
