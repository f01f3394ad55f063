import { messageEndedBy, spelledOut, type EventData, type RunEvent } from '@convoke/contracts';
import { quotedLines } from './failures';
import { describeReport } from './lines';
import { brief } from './output';

/** A line that has no end is shown once it is this long. */
const MAX_HELD_CHARS = 2000;

type Piece = EventData<'acp.message'>;

/** Tells what outside agents do, where that takes more than one event: a message comes in pieces, and a call twice. */
export class AgentActivity {
  /** By actor: the start of a line. */
  private readonly held = new Map<string | undefined, Piece>();
  private readonly announced = new Set<string>();
  /** By actor: why its last model call failed. */
  private readonly failures = new Map<string, string>();

  /** Without `showsCalls`, their tool calls are left to a status display. */
  constructor(private readonly showsCalls = true) {}

  /** The lines that this event completes. */
  take(event: RunEvent): string[] {
    const { type, data } = event;
    if (type === 'acp.message') return this.wholeLines(data);
    if (type === 'proxy.failed') return this.failure(data);
    if (type === 'proxy.replied') this.failures.delete(data.actor);
    const ended = type === 'run.ended' ? [...this.held.keys()] : [messageEndedBy(event)];
    const rests = ended.flatMap((actor) => {
      const rest = this.held.get(actor);
      this.held.delete(actor);
      return rest ? linesOf(rest) : [];
    });
    return type === 'acp.tool' && this.showsCalls ? [...rests, ...this.call(data)] : rests;
  }

  private wholeLines(piece: Piece): string[] {
    const text = (this.held.get(piece.actor)?.text ?? '') + piece.text;
    const lineStart = text.lastIndexOf('\n') + 1;
    const cut = text.length - lineStart > MAX_HELD_CHARS ? text.length : lineStart;
    this.held.set(piece.actor, { ...piece, text: text.slice(cut) });
    return linesOf({ ...piece, text: text.slice(0, cut) });
  }

  /** A quick call is logged only at its end. */
  private call(report: EventData<'acp.tool'>): string[] {
    const key = `${report.actor} ${report.call_id}`;
    const isKnown = this.announced.delete(key);
    if (report.status === 'started') this.announced.add(key);
    return isKnown && report.status !== 'failed'
      ? []
      : [`  ${brief(report.agent)}: ${describeReport(report)}`];
  }

  /** An outage is told once, however many tries it takes. */
  private failure({ actor, agent, reason }: EventData<'proxy.failed'>): string[] {
    if (this.failures.get(actor) === reason) return [];
    this.failures.set(actor, reason);
    return [`! ${brief(agent)}: ${spelledOut(reason)}`];
  }
}

const linesOf = ({ agent, text }: Piece): string[] =>
  text
    .split(/\r?\n/)
    .filter((line) => line.trim())
    .map((line) => `  ${brief(agent)}${quotedLines(line).slice(1)}`);
