import * as z from 'zod';

export const PROBLEM_STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  stale: 412,
  too_large: 413,
  overloaded: 429,
  unavailable: 503,
} as const;
export type ProblemKind = keyof typeof PROBLEM_STATUS;

/** `field` is a dotted path into what was sent, and `detail` a sentence to show beside it. */
const fieldErrorSchema = z.object({ field: z.string(), detail: z.string() });
export type FieldError = z.infer<typeof fieldErrorSchema>;

interface ProblemOptions extends ErrorOptions {
  /** The one field that the message is about. */
  field?: string;
  errors?: FieldError[];
}

/**
 * A failure that the reader can act on. Its message gives the cause and the next step, and is shown
 * without a stack trace: to a person by the API and the command line, to a model as a tool's result.
 */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly errors: FieldError[];

  constructor(
    readonly kind: ProblemKind,
    message: string,
    { field, errors = [], ...options }: ProblemOptions = {},
  ) {
    super(message, options);
    this.errors = field ? [{ field, detail: message }] : errors;
  }
}

/** RFC 9457. */
export const problemDetailsSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  errors: z.array(fieldErrorSchema).optional(),
});
export type ProblemDetails = z.infer<typeof problemDetailsSchema>;

export function messageOf(error: unknown): string {
  return typeof error === 'object' && error !== null && 'message' in error
    ? String(error.message)
    : String(error);
}
