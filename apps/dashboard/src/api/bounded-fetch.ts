import { ApiError } from '@convoke/sdk';
import { connection } from './connection';

const ANSWER_MS = 20_000;
const LONG_CALL_MS = 10 * 60_000;
const UPLOAD_MS = 6 * 3_600_000;
const PROBE_MS = 5000;
/** A long call is given up once this many probes in a row have had no answer. */
const MISSED_PROBES = 3;
/** A JSON body of this size is an upload. */
const UPLOAD_CHARS = 100_000;
const GATEWAY_ERRORS = [502, 504];

/** These wait for a model, another server or a great deal of work. */
const LONG_WRITES =
  /^\/v1\/(model|providers|mcp-servers|mcp-logins|skills|apply)\b|\/(test|validate|retry|bulk|resend|deliver|review)(\?|$)/;
const LONG_READS = /\/(diff|bundle|recording|zip|changes)\b|\.csv\b|[?&]wait=/;

const NOT_SENT =
  'This was not sent: Convoke cannot be reached. Check your network and that Convoke is running, and try again.';
const UNKNOWN = 'This may or may not have happened. Check before you try again.';

export class TimedOut extends ApiError {
  constructor(message: string) {
    super(0, message);
  }
}

function limitOf(url: string, { method, body }: RequestInit): number {
  if (body && (typeof body !== 'string' || body.length > UPLOAD_CHARS)) return UPLOAD_MS;
  return (method === 'GET' ? LONG_READS : LONG_WRITES).test(url) ? LONG_CALL_MS : ANSWER_MS;
}

const answers = (url: string, headers?: HeadersInit): Promise<boolean> =>
  fetch(url, { headers, cache: 'no-store', signal: AbortSignal.timeout(PROBE_MS) }).then(
    ({ status }) => status < 500,
    () => false,
  );

/** Aborts at the request's limit, or sooner if the gateway or its Redis stops answering anything. */
function watch(url: string, init: RequestInit) {
  const waiting = new AbortController();
  let [missed, isOver] = [0, false];
  const probe = async () => {
    missed = (await answers('/v1/me', init.headers)) ? 0 : missed + 1;
    if (missed === MISSED_PROBES && !isOver) waiting.abort();
  };
  const limitMs = limitOf(url, init);
  const limit = setTimeout(() => waiting.abort(), limitMs);
  const probing = limitMs > ANSWER_MS ? setInterval(() => void probe(), PROBE_MS) : undefined;
  return {
    signal: waiting.signal,
    end: () => {
      isOver = true;
      clearTimeout(limit);
      clearInterval(probing);
    },
  };
}

/** A download goes on at its own pace. */
const isAnswer = ({ headers }: Response) =>
  Boolean(headers.get('Content-Type')?.includes('json')) && !headers.has('Content-Disposition');

/** As `fetch`, but it always ends, and the failure of an action says whether it can have happened. */
export async function boundedFetch(url: string, init: RequestInit): Promise<Response> {
  const isAction = init.method !== 'GET';
  // A browser does not say how far a failed request got. So in doubt, an action is held back until something answers.
  const isInDoubt = connection.get() !== 'live' || !navigator.onLine;
  if (isAction && isInDoubt && !(await answers('/healthz'))) throw new ApiError(0, NOT_SENT);

  const then = isAction ? UNKNOWN : 'Check your network and that Convoke is running.';
  const { signal, end } = watch(url, init);
  try {
    const either = init.signal ? AbortSignal.any([signal, init.signal]) : signal;
    const response = await fetch(url, { ...init, signal: either });
    if (isAnswer(response)) await response.clone().arrayBuffer();
    else if (GATEWAY_ERRORS.includes(response.status)) throw new Error('A proxy has given up');
    return response;
  } catch {
    if (signal.aborted) throw new TimedOut(`Convoke has not answered in time. ${then}`);
    throw new ApiError(0, `Cannot reach Convoke: no answer came. ${then}`);
  } finally {
    end();
  }
}
