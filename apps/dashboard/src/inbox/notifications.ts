import { oneLine, wishOf, type Inbox, type InboxItem } from '@convoke/contracts';
import { claim } from '../api/feed';
import { store } from '../api/store';
import { firstLine } from '../ui/format';

const KEY = 'convoke.notifications';
/** More than this at once, as in an outage, are one notification. */
const MAX_APART = 3;
const MAX_CHARS = 200;

const isOn = () =>
  localStorage.getItem(KEY) !== null && 'Notification' in window && Notification.permission === 'granted';

export const notifying = store(isOn());
addEventListener('storage', () => notifying.set(isOn()));

/** Throws the reason if the browser will not show them. */
export async function switchNotifications(on: boolean): Promise<void> {
  if (on && !('Notification' in window)) throw new Error('This browser has no notifications.');
  if (on && (await Notification.requestPermission()) !== 'granted')
    throw new Error(
      isSecureContext
        ? "Your browser does not allow this site's notifications. Allow them in its settings, and try again."
        : "Browsers show notifications only for HTTPS and localhost. The count in the tab's title works here too.",
    );
  if (on) localStorage.setItem(KEY, 'on');
  else localStorage.removeItem(KEY);
  notifying.set(on);
}

/** An approval's arguments stay off the lock screen. */
function wordsFor(item: InboxItem): [title: string, body: string] {
  if ('run' in item)
    return [item.kind === 'failed' ? 'A run failed' : 'A run waits', firstLine(item.run.task)];
  const { approval } = item;
  return item.kind === 'question'
    ? ['A question waits', `${approval.agent} has a question`]
    : ['An approval waits', `${approval.agent} ${wishOf(approval)}`];
}

function show(tag: string, title: string, body: string): void {
  const notification = new Notification(title, { tag, body: oneLine(body, MAX_CHARS), icon: 'icon.svg' });
  notification.onclick = () => {
    location.hash = '#/inbox';
    focus();
    notification.close();
  };
}

/** Tells of what has come since `before`, unless another window does. */
export async function notifyOfNew(before: Inbox, now: Inbox): Promise<void> {
  if (!isOn()) return;
  const known = new Set(before.items.map(({ id }) => id));
  // An older item, which had been left out, is no news.
  const isOlder = ({ kind, since }: InboxItem) =>
    before.more && before.items.some((each) => each.kind === kind && since && since < (each.since ?? ''));
  const fresh = now.items.filter((item) => !known.has(item.id) && !isOlder(item));
  const granted = fresh.length > 0 ? await claim(fresh.map(({ id }) => id)) : [];
  if (granted.length > MAX_APART)
    return show('several', `${granted.length} things need you`, 'Open the inbox.');
  for (const item of fresh) if (granted.includes(item.id)) show(item.id, ...wordsFor(item));
}
