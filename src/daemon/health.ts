import { createServer, type Server } from 'node:http';
import express from 'express';
import type { Registry } from 'prom-client';
import { printable } from '../util/printable.js';

/** Says why a probe fails at present. An empty list lets it pass. */
export type Problems = () => readonly string[];

/** Plain HTTP for probes and Prometheus. Every probe but /healthz fails once the process is told to stop. */
export function healthServer(
  registry: Registry,
  probes: Readonly<Record<string, Problems>>,
  terminated: AbortSignal,
): Server {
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
  return createServer({ headersTimeout: 10_000, requestTimeout: 10_000, connectionsCheckingInterval: 1_000 }, app);
}
