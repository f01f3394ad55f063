// A shared worker: it outlives any one window, is not slowed while they are hidden, and needs no secure context.
import { serveWindow, type FromHub, type ToHub } from './hub';

const BEAT_MS = 5000;

addEventListener('connect', (event) => {
  const port = (event as MessageEvent).ports[0] as MessagePort;
  const tell = (message: FromHub) => port.postMessage(message);
  const take = serveWindow(tell);
  const beating = setInterval(() => tell({ type: 'beat' }), BEAT_MS);
  port.onmessage = ({ data }: MessageEvent<ToHub>) => {
    if (data.type === 'leave') clearInterval(beating);
    take(data);
  };
});
