import { SAVE_CHANGES_TOOL } from './acp-log';
import { asksForSetupNetwork, type Approval } from './approval';

const WISHES: Record<Approval['kind'], (tool: string) => string> = {
  tool: (tool) => `wants to call ${tool}`,
  repeat: (tool) =>
    `called ${tool} before a crash or a retry, so it may have happened. Approving runs it again`,
  message: () => 'wants to send this',
  plan: () => 'submits this plan',
  gate: () => 'wants to close this stage',
  question: () => 'asks',
  git: () => 'wants to write this to git',
  skill: () => 'wants to install this skill',
};

type Call = Pick<Approval, 'tool' | 'arguments'>;

/** An agent could give any other tool the same arguments, and so have its call read as something else. */
const FILE_TOOLS = [SAVE_CHANGES_TOOL, 'run_command', 'write_file', 'edit_file', 'delete_file'];

/** The files, if the call records an outside agent's changes. In an approval, its `tool` is that of the rule. */
export function changedFilesIn({ tool, arguments: given }: Call): string[] | undefined {
  const { files, unasked, diff, ...others } = given;
  const records = tool === SAVE_CHANGES_TOOL || (unasked === true && FILE_TOOLS.includes(tool));
  return records && Array.isArray(files) && Object.keys(others).length === 0 ? files.map(String) : undefined;
}

/** A call's arguments as a human is shown them. Changed files are a list, one to a line, with their diff. */
export function shownArguments(call: Call): Call['arguments'] {
  const files = changedFilesIn(call);
  if (!files) return call.arguments;
  const { diff } = call.arguments;
  const names = files.map((file) => (/[\n"]/.test(file) ? JSON.stringify(file) : file));
  return { files: names.join('\n'), ...(diff ? { diff } : {}) };
}

/** What an agent wants of a human, to follow its name. */
export function wishOf({
  kind,
  tool,
  arguments: given,
  is_check,
}: Pick<Approval, 'kind' | 'tool' | 'arguments' | 'is_check'>): string {
  if (is_check) return "has finished, and its task's check waits to run";
  if (asksForSetupNetwork({ kind, tool })) return "wants the network for the team's setup";
  const files = kind === 'tool' && changedFilesIn({ tool, arguments: given });
  if (files)
    return `changed ${files.length === 1 ? 'a file' : `${files.length} files`} without asking, which the rule on ${tool} may cover. Approving keeps the changes`;
  if (kind === 'tool' && tool === 'run_command' && given.network) return 'wants the network for this command';
  return WISHES[kind](tool);
}

/** Spells out what could drive a terminal or reorder a line, so that a model's text is seen as it is. */
export const spelledOut = (text: string): string =>
  text
    .replaceAll('\r\n', '\n')
    .replace(
      /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu,
      (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
    );
