import { posix } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { WantedCall } from '@convoke/agent';
import { shellWord } from '@convoke/contracts';
import { MOUNT_POINT } from '@convoke/workspace';
import { z } from 'zod';

export const BRIDGE_NAME = 'convoke';
/** As opencode, Claude and Codex name a tool of the bridge. */
const BRIDGE_TOOL = new RegExp(`^(Tool: |mcp__)?${BRIDGE_NAME}[_/:] ?[\\w-]+$`);
/** The sandbox bounds these, and no rule that could cover them is accepted. */
const HARMLESS = ['read', 'search', 'think', 'fetch'];
const CHANGING_FILES = ['edit', 'delete', 'move'];
const SHELL = /^(.*\/)?(ba|z|da)?sh$/;
const CONTEXT_LINES = 2;

const optional = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const inputSchema = z
  .object({
    command: optional(z.union([z.string(), z.array(z.string())])),
    cwd: optional(z.string()),
    workdir: optional(z.string()),
    path: optional(z.string()),
    file_path: optional(z.string()),
    filePath: optional(z.string()),
    content: optional(z.string()),
    changes: optional(z.record(z.string(), z.unknown())),
  })
  .catch({});

export const isBridgeCall = ({ kind, name, title }: ToolCallUpdate): boolean =>
  kind !== 'execute' &&
  !CHANGING_FILES.includes(kind ?? '') &&
  [name, title].some((each) => BRIDGE_TOOL.test(each ?? ''));

export const isHarmless = ({ kind }: ToolCallUpdate): boolean => HARMLESS.includes(kind ?? '');

export const hasCommand = ({ rawInput }: ToolCallUpdate): boolean =>
  inputSchema.parse(rawInput).command !== undefined;

/** A path in the workspace is given as Convoke's own tools take it. */
function pathOf(written: string): string {
  const path = posix.resolve(MOUNT_POINT, written);
  return `${path}/`.startsWith(`${MOUNT_POINT}/`) ? posix.relative(MOUNT_POINT, path) : path;
}

/** Some agents give the shell's own arguments, and rules are written for the script. */
function commandOf(given: string | string[] | undefined): string | undefined {
  if (!Array.isArray(given)) return given;
  const [program = '', flag = '', script] = given;
  return given.length === 3 && SHELL.test(program) && /^-l?c$/.test(flag)
    ? script
    : given.map(shellWord).join(' ');
}

/** Some agents give the whole file before and after. A human is shown only the lines that differ, and a few around them. */
function editOf(oldText: string, newText: string): { old: string; new: string } {
  const [before, after] = [oldText.split('\n'), newText.split('\n')];
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const cut = (lines: string[]) =>
    lines
      .slice(Math.max(0, head - CONTEXT_LINES), lines.length - Math.max(0, tail - CONTEXT_LINES))
      .join('\n');
  return { old: cut(before), new: cut(after) };
}

function writesOf({ content, locations, rawInput, title }: ToolCallUpdate): WantedCall['arguments'][] {
  const diffs = (content ?? []).filter((each) => each.type === 'diff');
  const input = inputSchema.parse(rawInput);
  if (diffs.length > 0) {
    // A file that is moved has a diff only under one of its two names.
    const all = new Set(
      [...(locations ?? []).map(({ path }) => path), ...Object.keys(input.changes ?? {})].map(pathOf),
    );
    for (const { path } of diffs) all.delete(pathOf(path));
    const description = all.size > 0 ? 'It is part of a patch that moves a file.' : undefined;
    return [
      ...diffs.map(({ path, oldText, newText }) => ({
        path: pathOf(path),
        ...(oldText ? editOf(oldText, newText) : { content: newText }),
        description,
      })),
      ...[...all].map((path) => ({ path, description })),
    ];
  }
  const named = input.path ?? input.file_path ?? input.filePath;
  if (named !== undefined) return [{ path: pathOf(named), content: input.content }];
  const description = title ?? undefined;
  return locations?.length
    ? locations.map(({ path }) => ({ path: pathOf(path), description }))
    : [{ description }];
}

/** The calls that a permission request stands for at the gate. One that is not understood is taken for a command. */
export function callsFor(toolCall: ToolCallUpdate): WantedCall[] {
  const { kind, title, rawInput, content, toolCallId } = toolCall;
  const { command: given, cwd, workdir } = inputSchema.parse(rawInput);
  const command = commandOf(given);
  if (command === undefined && (isHarmless(toolCall) || isBridgeCall(toolCall))) return [];
  const changesFiles = CHANGING_FILES.includes(kind ?? '') || content?.some(({ type }) => type === 'diff');
  if (command === undefined && changesFiles)
    return writesOf(toolCall).map((args) => ({ name: 'write_file', arguments: args }));
  const args = command
    ? { command, cwd: pathOf(workdir ?? cwd ?? '') || undefined }
    : { description: title ?? `The agent does not say what its call ${toolCallId} would do.` };
  return [{ name: 'run_command', arguments: args }];
}

export function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const texts = (content ?? []).flatMap((each) =>
    each.type === 'content' && each.content.type === 'text' ? each.content.text : [],
  );
  if (texts.length > 0 || rawOutput === undefined || rawOutput === null) return texts.join('\n');
  const { output, aggregated_output: all } = Object(rawOutput) as Record<string, unknown>;
  return [rawOutput, output, all].find((each) => typeof each === 'string') ?? JSON.stringify(rawOutput);
}
