import { Problem, type Channel, type RunView } from '@convoke/contracts';
import { Api } from '../client/api';
import { brief, CONVOKE, say } from '../terminal/output';

type Outcome = { channel: string; chat: string; status: string; reason: string | null };

export async function deliverAnswer(api: Api, run: string, channels?: Channel[]): Promise<Outcome[]> {
  return (await api.call('POST /v1/runs/:run/deliver', { run, body: { channels } })).deliveries;
}

/** With `deliver`, sends an ended run's answer to its team's chats; without, says what that would do. Returns whether all went well. */
export async function deliverOrPreview(
  api: Api,
  run: RunView,
  { deliver, channels = [] }: { deliver?: boolean; channels?: Channel[] },
): Promise<boolean> {
  if (run.answer === null) return true;
  // Its readers would take the answer of failed work for a result.
  if (run.status === 'failed') {
    if (deliver)
      say(
        `Not delivered, since the run failed. To send its answer all the same:\n  ${CONVOKE} channels deliver --run ${run.id}`,
      );
    return true;
  }
  if (!deliver) {
    const enabled = channels.filter((each) => each.enabled);
    for (const { name, allow_from } of enabled)
      say(`Preview for ${name}, to ${allow_from.join(', ') || 'nobody'}: ${brief(run.answer, 200)}`);
    if (enabled.length > 0) say(`Not sent. To send it:\n  ${CONVOKE} channels deliver --run ${run.id}`);
    return true;
  }
  const outcomes = await deliverAnswer(api, run.id).catch((error: unknown) =>
    error instanceof Problem ? error : Promise.reject(error as Error),
  );
  if (outcomes instanceof Problem) return (say(`Not delivered. ${outcomes.message}`), false);
  if (outcomes.length === 0) say('Nothing was delivered: the team has no chat channel that is enabled.');
  for (const { channel, chat, status, reason } of outcomes)
    say(`${channel}, chat ${chat}: ${status}${reason ? `. ${reason}` : ''}`);
  return outcomes.every(({ status }) => status === 'sent');
}
