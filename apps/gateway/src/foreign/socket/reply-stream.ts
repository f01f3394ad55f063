import type { Draft, RunEvent } from '@convoke/contracts';

/**
 * Cuts what a run's top agent writes into chunks that add up to its replies.
 * Drafts are occasional and can overtake or trail the log, so the recorded reply has the last word.
 */
export class ReplyStream {
  private step = -1;
  private sent = '';
  private recordedStep = -1;

  /** What this adds to the chunks so far, which may be nothing. */
  take({ type, data }: RunEvent | Draft): string {
    const recorded = type === 'model.replied' && !data.task;
    if (!recorded && !(type === 'draft' && data.step > this.recordedStep)) return '';
    const { step, text } = data;
    if (step !== this.step) [this.step, this.sent] = [step, ''];
    if (recorded) this.recordedStep = step;
    return recorded || text.startsWith(this.sent) ? this.advanceTo(text) : '';
  }

  /** What the chunks lack of the answer. The run can be seen to end before its last events have come by. */
  end(answer: string): string {
    if (this.sent.trim() === answer.trim()) return '';
    return this.advanceTo(answer);
  }

  private advanceTo(text: string): string {
    // A call that was made again may have written something else, and a chunk cannot be taken back.
    const chunk = text.startsWith(this.sent) ? text.slice(this.sent.length) : text && `\n\n${text}`;
    this.sent = text;
    return chunk;
  }
}
