import { createServer } from 'node:http';
import express from 'express';
import type { Registry } from 'prom-client';
import { printable } from '../util/printable.js';
import { listen } from './listen.js';

/** Says why a probe fails at present. An empty list lets it pass. */
export type Problems = () => readonly string[];

interface HealthServer {
  readonly address: string;
  close(): void;
}

/** Plain HTTP for probes and Prometheus. Every probe but /healthz fails once the process is told to stop. */
export async function serveHealth(
  { host, port }: { host: string; port: number },
  registry: Registry,
  probes: Readonly<Record<string, Problems>>,
  terminated: AbortSignal,
): Promise<HealthServer> {
  const app = express().disable('x-powered-by').disable('etag');
  app.get('/healthz', (_, response) => response.type('text').send('ok\n'));
  for (const [path, problems] of Object.entries(probes)) {
    app.get(path, (_, response) => {
      const lines = terminated.aborted ? ['shutting down'] : [];
      lines.push(...problems().map(printable));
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
