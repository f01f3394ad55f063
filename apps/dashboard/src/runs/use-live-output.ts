import { useEffect, useState } from 'react';
import { onFeedEvent } from '../api/feed';

/** The last lines of a command, as the feed tells them. The feed repeats them, so nothing is kept for later. */
export function useLiveOutput(run: string, actor: string, callId: string, wanted: boolean): string {
  const [text, setText] = useState('');
  useEffect(() => {
    if (!wanted) return;
    return onFeedEvent((event) => {
      if (
        event.type === 'output' &&
        event.run === run &&
        event.data.actor === actor &&
        event.data.call_id === callId
      )
        setText(event.data.text);
    });
  }, [run, actor, callId, wanted]);
  return wanted ? text : '';
}
