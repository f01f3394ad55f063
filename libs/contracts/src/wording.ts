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

/** What an agent wants of a human, to follow its name. */
export function wishOf({
  kind,
  tool,
  arguments: given,
}: Pick<Approval, 'kind' | 'tool' | 'arguments'>): string {
  if (asksForSetupNetwork({ kind, tool })) return "wants the network for the team's setup";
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
