import type { RunRequest, RunView } from '@convoke/contracts';
import { api } from '../api/gateway';
import { useKept } from '../ui/draft';
import { randomName } from '../runs/use-request-key';

/** Starts a run, or steers the one that is live in the conversation. */
export function startRun(
  request: RunRequest,
  files: File[],
  headers: Record<string, string>,
): Promise<RunView> {
  if (files.length === 0) return api.call('POST /v1/runs', { body: request }, { headers });
  const form = new FormData();
  // A blob, since a browser rewrites the line breaks of a text field.
  form.append('request', new Blob([JSON.stringify(request)]));
  files.forEach((file, index) => form.append(`file-${index}`, file, file.name));
  return api.call('POST /v1/runs', { body: form }, { headers });
}

/** Names a new conversation once for each draft, so that a request that is reworded and sent again joins its first run. */
export function useConversationName(): () => string {
  const [kept, keep] = useKept('conversation', '');
  return () => {
    const name = kept || `web-${randomName()}`;
    keep(name);
    return name;
  };
}
