import { createServer } from 'node:http';
import express from 'express';
import type { Registry } from 'prom-client';
import { printable } from '../util/printable.js';
import { listen } from './listen.js';

type Problems = () => readonly string[];

export interface HealthServer {
  readonly address: string;
  close(): void;
}

/** Plain HTTP for probes and Prometheus. `problems` lists what keeps the process unready, and `probes` adds routes alike. */
export async function serveHealth(
  { host, port }: { host: string; port: number },
  registry: Registry,
  problems: Problems,
  probes: Readonly<Record<string, Problems>> = {},
): Promise<HealthServer> {
  const app = express().disable('x-powered-by').disable('etag');
  app.get('/healthz', (_, response) => response.type('text').send('ok\n'));
  for (const [path, problemsNow] of Object.entries({ '/readyz': problems, ...probes })) {
    app.get(path, (_, response) => {
      const lines = problemsNow().map(printable);
      response
        .status(lines.length === 0 ? 200 : 503)
        .type('text')
        .send(`${lines.join('\n') || 'ok'}\n`);
    });
  }
  app.get('/metrics', async (_, response) => response.type(registry.contentType).send(await registry.metrics()));

  const server = createServer(
    { headersTimeout: 10_000, requestTimeout: 10_000, connectionsCheckingInterval: 1_000 },
    app,
  );
  return {
    address: await listen(server, host, port, '--health-port'),
    close: () => server.close().closeAllConnections(),
  };
}
