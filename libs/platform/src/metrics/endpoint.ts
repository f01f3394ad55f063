import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Bus } from '@convoke/bus';
import { messageOf, Problem } from '@convoke/contracts';
import { Counter, Gauge, Registry } from 'prom-client';
import { addressesOf, parseListen, urlOf } from '../listen';
import { describeInstallation } from './installation';

/** prom-client's own set keeps a timer and a GC observer running between scrapes. */
function describeProcess(registry: Registry): void {
  const { user, system } = process.cpuUsage();
  const registers = [registry];
  new Counter({ name: 'process_cpu_seconds_total', help: 'User and system CPU time.', registers }).inc(
    (user + system) / 1e6,
  );
  new Gauge({ name: 'process_resident_memory_bytes', help: 'Resident memory.', registers }).set(
    process.memoryUsage.rss(),
  );
}

/** Has a port of its own, since it takes no token and the gateway's port is public. */
export async function serveMetrics(address: string, counted: Registry, bus: Bus) {
  const { host, port } = parseListen(address);
  const { service } = bus.options;

  async function scrape(): Promise<string> {
    const current = new Registry();
    current.setDefaultLabels({ component: service });
    describeProcess(current);
    // Not by each queue's own service: a queue matters most when that service is down.
    if (service === 'gateway') await describeInstallation(bus, current);
    return `${await counted.metrics()}\n${await current.metrics()}`;
  }

  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics')
      return void response.writeHead(404).end('Ask for /metrics.\n');
    scrape().then(
      (text) => response.writeHead(200, { 'Content-Type': counted.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new Problem(
      'invalid',
      `Cannot serve metrics: ${messageOf(error)}. Choose another CONVOKE_METRICS_LISTEN.`,
    );
  });
  return {
    url: `${urlOf({ host, port: (server.address() as AddressInfo).port })}/metrics`,
    addresses: addressesOf(server),
    stop: () => server.close().closeAllConnections(),
  };
}
