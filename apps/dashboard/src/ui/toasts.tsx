import { X } from 'lucide-react';
import { store } from '../api/store';

const SHOWN_MS = 5000;

const shown = store<{ text: string; bad: boolean } | null>(null);

/** Bad news stays until it is dismissed. */
export function toast(text: string, bad = false): void {
  const news = { text, bad };
  shown.set(news);
  if (!bad) setTimeout(() => shown.get() === news && shown.set(null), SHOWN_MS);
}

export function Toasts() {
  const news = shown.use();
  return (
    <div className="toasts" role="status">
      {news && (
        <div className={news.bad ? 'toast bad' : 'toast'}>
          <span>{news.text}</span>
          <button className="icon" aria-label="Dismiss" onClick={() => shown.set(null)}>
            <X />
          </button>
        </div>
      )}
    </div>
  );
}
