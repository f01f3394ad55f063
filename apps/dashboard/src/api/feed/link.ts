import { serveWindow, type FromHub, type ToHub } from './hub';

/** The worker beats every 5 s. One that is silent for this long has gone down with another window's process. */
const SILENCE_MS = 20_000;

/** A window's line to the hub, which it leaves while the browser keeps it frozen. */
export class HubLink {
  private post: ((message: ToHub) => void) | undefined;
  private silence: number | undefined;
  private canShare = typeof SharedWorker === 'function';
  private isAsleep = false;
  /** The hub answers claims in their order. */
  private readonly claiming: ((granted: string[]) => void)[] = [];

  constructor(
    private readonly token: string,
    private readonly take: (message: FromHub) => void,
    private readonly signal: AbortSignal,
  ) {
    const sleep = (isAsleep: boolean) => () => {
      this.isAsleep = isAsleep;
      this.update();
    };
    addEventListener('pagehide', sleep(true), { signal });
    addEventListener('pageshow', sleep(false), { signal });
    document.addEventListener('freeze', sleep(true), { signal });
    document.addEventListener('resume', sleep(false), { signal });
    document.addEventListener('visibilitychange', () => this.update(), { signal });
    signal.addEventListener('abort', () => this.update());
    this.update();
  }

  claim(ids: string[]): Promise<string[]> {
    return new Promise((resolve) => {
      if (!this.post) return resolve([]);
      this.claiming.push(resolve);
      this.post({ type: 'claim', ids });
    });
  }

  private readonly hear = (message: FromHub): void =>
    message.type === 'granted' ? this.claiming.shift()?.(message.ids) : this.take(message);

  /** With no shared worker, as on some phones, a tab has a stream of its own, and only while it is seen. */
  private update(): void {
    if (this.signal.aborted || this.isAsleep || (!this.canShare && document.hidden)) return this.leave();
    if (this.post) return;
    this.post = this.canShare ? this.toWorker() : serveWindow(this.hear);
    this.post({ type: 'join', token: this.token });
  }

  private leave(): void {
    clearTimeout(this.silence);
    this.post?.({ type: 'leave' });
    this.post = undefined;
    for (const resolve of this.claiming.splice(0)) resolve([]);
  }

  private toWorker(): (message: ToHub) => void {
    const worker = new SharedWorker('feed-worker.js', { name: 'feed' });
    const { port } = worker;
    const joinAgain = () => {
      this.leave();
      this.update();
    };
    const expectBeat = () => {
      clearTimeout(this.silence);
      this.silence = setTimeout(joinAgain, SILENCE_MS);
    };
    worker.onerror = () => {
      this.canShare = false;
      joinAgain();
    };
    port.onmessage = ({ data }: MessageEvent<FromHub>) => {
      expectBeat();
      this.hear(data);
    };
    expectBeat();
    return (message) => {
      port.postMessage(message);
      if (message.type === 'leave') worker.onerror = port.onmessage = null;
    };
  }
}
