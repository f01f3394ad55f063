import {
  Problem,
  PROBLEM_STATUS,
  problemDetailsSchema,
  type FieldError,
  type ProblemDetails,
  type ProblemKind,
} from '@convoke/contracts';

const KINDS = new Map(
  Object.entries(PROBLEM_STATUS).map(([kind, status]) => [status as number, kind as ProblemKind]),
);

/** A request that was refused, or that got no answer. */
export class ApiError extends Problem {
  constructor(
    /** 0 if the gateway did not answer. */
    readonly status: number,
    message: string,
    errors?: FieldError[],
  ) {
    super(KINDS.get(status) ?? 'unavailable', message, { errors });
  }
}

/** Undefined if the reply is no problem of Convoke's, as when a proxy wrote it. */
export async function problemIn(response: Response): Promise<ProblemDetails | undefined> {
  return problemDetailsSchema.safeParse(await response.json().catch(() => undefined)).data;
}
