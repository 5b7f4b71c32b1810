import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { renderKubeconfig } from '../src/kube/client/kubeconfig.js';
import { Pki } from '../test/support/pki.js';
import { landscapeOf, seedOf, shootAt } from './landscape.js';

/** Serves lists and watches of a landscape too large to load into etcd in reasonable time. */
export class SyntheticHub {
  kubeconfig: string;
  /** How many complete lists of Shoots have been served. */
  shootLists = 0;

  private readonly items = new Map<string, string[]>();
  private readonly watches = new Map<ServerResponse, string>();
  private version = 1;
  private server: https.Server;

  static async start(shoots: number): Promise<SyntheticHub> {
    const hub = new SyntheticHub();
    for (const object of landscapeOf(shoots)) {
      const plural = `${object.kind.toLowerCase()}s`;
      if (!hub.items.has(plural)) hub.items.set(plural, []);
      hub.items.get(plural).push(JSON.stringify(object));
    }
    const pki = await Pki.create();
    const { certificate: cert, key } = await pki.server();
    hub.server = https.createServer({ cert, key }, (request, response) =>
      hub.answer(new URL(request.url, 'https://hub'), response),
    );
    await once(hub.server.listen(0, '127.0.0.1'), 'listening');
    const server = `https://127.0.0.1:${(hub.server.address() as AddressInfo).port}`;
    hub.kubeconfig = join(pki.folder, 'kubeconfig');
    writeFileSync(
      hub.kubeconfig,
      renderKubeconfig({ cluster: { server, 'certificate-authority': pki.ca.certificateFile }, user: {} }),
    );
    return hub;
  }

  /** Puts every Shoot on the next seed, without an event. */
  moveEveryShoot(): void {
    this.items.set(
      'shoots',
      this.items.get('shoots').map((_, index) => JSON.stringify(shootAt(index, seedOf(index + 1)))),
    );
  }

  forceRelist(): void {
    const expired = JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old' } });
    for (const watch of this.watches.keys()) watch.end(`${expired}\n`);
  }

  sendChange(shoot): void {
    const object = { ...shoot, metadata: { ...shoot.metadata, resourceVersion: String(++this.version) } };
    for (const [watch, path] of this.watches) {
      if (path.endsWith('/shoots') && !watch.writableEnded)
        watch.write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
    }
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private answer({ pathname, searchParams: query }: URL, response: ServerResponse): void {
    if (query.has('watch')) {
      const timer = setTimeout(() => response.end(), Number(query.get('timeoutSeconds')) * 1000);
      this.watches.set(
        response.on('close', () => (this.watches.delete(response), clearTimeout(timer))),
        pathname,
      );
      response.flushHeaders();
      return;
    }
    const all = (query.has('fieldSelector') ? undefined : this.items.get(pathname.split('/').at(-1))) ?? [];
    const start = Number(query.get('continue'));
    const end = query.get('resourceVersion') === '0' ? all.length : start + Number(query.get('limit'));
    if (pathname.endsWith('/shoots') && start > 0 && end >= all.length) this.shootLists++;
    const metadata = { resourceVersion: String(this.version), continue: end < all.length ? String(end) : '' };
    response.end(`{"metadata":${JSON.stringify(metadata)},"items":[${all.slice(start, end).join()}]}`);
  }
}
