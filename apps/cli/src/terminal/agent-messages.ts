import { messageEndedBy, type EventData, type RunEvent } from '@convoke/contracts';
import { quotedLines } from './failures';
import { brief } from './output';

/** A line that has no end is shown once it is this long. */
const MAX_HELD_CHARS = 2000;

type Piece = EventData<'acp.message'>;

/** Turns the pieces in which outside agents write into whole lines, each under its agent's name. */
export class AgentMessages {
  /** By actor: the start of a line. */
  private readonly held = new Map<string | undefined, Piece>();

  /** The lines that this event completes. */
  take(event: RunEvent): string[] {
    if (event.type !== 'acp.message') {
      const ended = event.type === 'run.ended' ? [...this.held.keys()] : [messageEndedBy(event)];
      return ended.flatMap((actor) => {
        const rest = this.held.get(actor);
        this.held.delete(actor);
        return rest ? linesOf(rest) : [];
      });
    }
    const { data } = event;
    const text = (this.held.get(data.actor)?.text ?? '') + data.text;
    const lineStart = text.lastIndexOf('\n') + 1;
    const cut = text.length - lineStart > MAX_HELD_CHARS ? text.length : lineStart;
    this.held.set(data.actor, { ...data, text: text.slice(cut) });
    return linesOf({ ...data, text: text.slice(0, cut) });
  }
}

const linesOf = ({ agent, text }: Piece): string[] =>
  text
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .map((line) => `  ${brief(agent)}${quotedLines(line).slice(1)}`);
