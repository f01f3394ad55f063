import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { Variables } from './variables';

const LOAN_HEADER = 'convoke-loan';
/** Longer than a run stays attached after its command has gone. */
const KEEP_AFTER_END_MS = 10_000;
const TAKES_OVER = /\/(resume|retry)(\?|$)/;

interface Loan {
  variables: Variables;
  hasEnded: boolean;
}

const termsSchema = z.object({ id: z.string(), env: z.record(z.string(), z.string()) });

function termsIn(text: string) {
  try {
    return termsSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** A command's side of a loan: the line that it hands to the server, and the header by which its requests name it. */
export function loanOf(env: NodeJS.ProcessEnv): { text: string; headers: Record<string, string> } {
  const id = randomUUID();
  return { text: JSON.stringify({ id, env }), headers: { [LOAN_HEADER]: id } };
}

/**
 * The server that a command starts is shared with every command that overlaps it. Each lends it its own variables, and a
 * run uses those of the command that it is attached to. They are held in memory only.
 */
export class Loans {
  private readonly byId = new Map<string, Loan>();
  private readonly byRun = new Map<string, Loan>();
  private readonly scope = new AsyncLocalStorage<{ loan?: Loan; takesOver?: boolean }>();
  /** For a client that lends nothing. */
  private readonly own: Loan;

  constructor(env: NodeJS.ProcessEnv) {
    this.own = { variables: new Variables(env), hasEnded: true };
  }

  /** Those of the request or the run that is being worked on. */
  get variables(): Variables | undefined {
    return this.scope.getStore()?.loan?.variables;
  }

  /** Takes the text of `loanOf`, and returns what ends the loan. */
  open(text: string): () => void {
    const { id, env } = termsIn(text) ?? {};
    if (!id || !env) return () => {};
    const loan = { variables: new Variables(env), hasEnded: false };
    this.byId.set(id, loan);
    return () => {
      loan.hasEnded = true;
      this.byId.delete(id);
      setTimeout(() => {
        for (const [run, each] of this.byRun) if (each === loan) this.byRun.delete(run);
      }, KEEP_AFTER_END_MS).unref();
    };
  }

  withinRequest({ headers, url = '' }: IncomingMessage, work: () => void): void {
    const loan = this.byId.get(String(headers[LOAN_HEADER]));
    this.scope.run({ loan, takesOver: TAKES_OVER.test(url) }, work);
  }

  withinRun<T>(run: string, work: () => T): T {
    const { byRun } = this;
    // A turn that is under way takes up the key of a command that resumes its run.
    const store = {
      get loan() {
        return byRun.get(run) ?? first;
      },
    };
    const first = byRun.get(run);
    return this.scope.run(store, work);
  }

  /** A command that only looks on leaves a run with the key that it has. */
  attach(run: string): void {
    const { loan = this.own, takesOver } = this.scope.getStore() ?? {};
    const earlier = this.byRun.get(run);
    if (!earlier || (!loan.hasEnded && (earlier.hasEnded || takesOver))) this.byRun.set(run, loan);
  }

  /** After a restart, a run must not go on with another command's key before its own command is back. */
  has(run: string): boolean {
    return this.byRun.has(run);
  }
}
