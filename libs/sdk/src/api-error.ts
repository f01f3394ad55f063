import { Problem, PROBLEM_STATUS, problemDetailsSchema, type ProblemKind } from '@convoke/contracts';

const KINDS = new Map(
  Object.entries(PROBLEM_STATUS).map(([kind, status]) => [status as number, kind as ProblemKind]),
);

/** A request that was refused, or that got no answer. */
export class ApiError extends Problem {
  constructor(
    /** 0 if the gateway did not answer. */
    readonly status: number,
    message: string,
  ) {
    super(KINDS.get(status) ?? 'unavailable', message);
  }
}

/** Undefined if the reply is no problem of Convoke's, as when a proxy wrote it. */
export async function detailOf(response: Response): Promise<string | undefined> {
  return problemDetailsSchema.safeParse(await response.json().catch(() => undefined)).data?.detail;
}
