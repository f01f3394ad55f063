import { isUtf8 } from 'node:buffer';
import {
  messageOf,
  Problem,
  skillNameSchema,
  tidyPastedYaml,
  type SkillNeed,
  type SkillPackage,
} from '@convoke/contracts';
import { megabytes, normalizePath } from '@convoke/workspace';
import semver from 'semver';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { refusedSkill, type SkillFiles } from './files';

const MAX_HEADER_BYTES = 2 ** 20;
const MAX_DESCRIPTION_CHARS = 1024;
/** The whole file may have been pasted with the code fence round it. */
const FRONT_MATTER = /^\s*(?:(?:```|~~~).*\n\s*)?---[^\S\n]*\n([\s\S]*?)\n---[^\S\n]*(?:\n|$)/;

export type SkillDescription = Omit<SkillPackage, 'manifest' | 'sha256'>;

const optional = z.string().trim().optional().catch(undefined);
const dependency = z.union([
  skillNameSchema.transform((name) => ({ name })),
  z.object({ name: skillNameSchema, version: optional }),
]);
const headerSchema = z.object({
  name: z.string({ error: 'is missing' }).trim().pipe(skillNameSchema),
  description: z.string({ error: 'is missing' }).trim().min(1, 'is empty'),
  version: optional,
  metadata: z.object({ version: optional }).optional().catch(undefined),
  entrypoints: z.array(z.string()).optional().catch(undefined),
  // Some skills list Python packages under this key, as one text.
  dependencies: z
    .preprocess((value) => (Array.isArray(value) ? (value as unknown[]) : []), z.array(dependency).max(50))
    .default([]),
});

export const textOfSkillFile = (bytes: Buffer): string =>
  new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');

/** Reads the front matter of SKILL.md, or else skill.yaml. */
export function describeSkill(files: SkillFiles): SkillDescription {
  const named = (pattern: RegExp) => [...files.keys()].find((path) => pattern.test(path));
  const markdown = named(/^skill\.md$/i);
  const file = markdown ?? named(/^skill\.ya?ml$/i) ?? '';
  const { bytes } = files.get(file) as { bytes: Buffer };
  if (bytes.length > MAX_HEADER_BYTES)
    throw refusedSkill(`${file} is over ${megabytes(MAX_HEADER_BYTES)}. Move the detail to other files.`);
  if (!isUtf8(bytes)) throw refusedSkill(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const yaml = markdown ? FRONT_MATTER.exec(textOfSkillFile(bytes))?.[1] : textOfSkillFile(bytes);
  if (yaml === undefined)
    throw refusedSkill(`${file} must begin with its name and description between two lines of ---.`);

  const { data: header, error } = headerSchema.safeParse(fieldsOf(tidyPastedYaml(yaml), file));
  if (error)
    throw refusedSkill(
      `in ${file}, ${error.issues.map(({ path, message }) => `${path.join('.')} ${message}`).join(', and ')}.`,
    );
  const entrypoints = markdown ? [markdown] : (header.entrypoints ?? ['prompt.md']).map(normalizePath);
  const missing = entrypoints.find((path) => !files.has(path));
  if (missing) throw refusedSkill(`its entrypoint ${missing} is not there.`);
  for (const need of header.dependencies) rangeOf(need);
  return {
    name: header.name.toLowerCase(),
    description: header.description.replace(/\s+/g, ' ').slice(0, MAX_DESCRIPTION_CHARS),
    version: versionOf(header.version || header.metadata?.version),
    dependencies: header.dependencies,
    entrypoints,
  };
}

/** Every scalar is read as text, so that version 1.10 stays 1.10. */
function fieldsOf(yaml: string, file: string): object {
  const read = (source: string) => parseDocument(source, { schema: 'failsafe', prettyErrors: false });
  let document = read(yaml);
  // Many skills have a colon in an unquoted description, and the agents that they were written for accept it.
  if (document.errors.length > 0)
    document = read(
      yaml.replace(
        /^(description):[ \t]+([^|>\s].*(?:\n[ \t]+\S.*)*)/im,
        (_, key: string, value: string) => `${key}: ${JSON.stringify(value)}`,
      ),
    );
  const [fault] = document.errors;
  const cause = /^```/m.test(yaml) ? 'it holds a Markdown code fence' : fault?.message;
  if (fault) throw refusedSkill(`the YAML in ${file} cannot be read: ${cause}.`);
  try {
    return Object.fromEntries(
      Object.entries((document.toJS() ?? {}) as object).map(([key, value]) => [
        key.trim().toLowerCase(),
        value,
      ]),
    );
  } catch (error) {
    throw refusedSkill(`the YAML in ${file} cannot be read: ${messageOf(error)}.`);
  }
}

function versionOf(written: string | undefined): string | null {
  if (!written) return null;
  const version =
    semver.valid(written) ?? (/^v?\d+(\.\d+)?$/i.test(written) ? semver.coerce(written)?.version : undefined);
  if (!version) throw refusedSkill(`its version "${written}" must look like 1.2.0.`);
  return version;
}

export function rangeOf({ name, version }: SkillNeed): string {
  const range = !version || version.toLowerCase() === 'latest' ? '*' : semver.validRange(version);
  if (!range)
    throw new Problem(
      'invalid',
      `The version "${version}" of skill "${name}" must be a range such as 1.2.0, ^1.2 or >=0.1.0.`,
    );
  return range;
}

export const fitsNeed = (version: string, need: SkillNeed): boolean =>
  rangeOf(need) === '*' || semver.satisfies(version, rangeOf(need));
