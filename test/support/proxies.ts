import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline, Transform } from 'node:stream';
import type { Hub } from './hub.js';

/** A TCP link to a loopback port that can freeze: connections stay open and nothing gets through. */
export class Link {
  port: number;
  /** What the far end has sent. */
  bytesReceived = 0;
  private frozen = false;
  private readonly sockets = new Set<net.Socket>();
  private server: net.Server;

  static async to(target: number): Promise<Link> {
    const link = new Link();
    link.server = net.createServer((near) => {
      link.track(near);
      if (link.frozen) return;
      const far = link.track(net.connect(target, '127.0.0.1'));
      near.pipe(far).pipe(near);
      far.on('data', (chunk) => (link.bytesReceived += chunk.length));
      near.on('close', () => far.destroy());
      far.on('error', () => link.frozen || near.destroy());
    });
    await once(link.server.listen(0, '127.0.0.1'), 'listening');
    link.port = (link.server.address() as net.AddressInfo).port;
    return link;
  }

  freeze(): void {
    this.frozen = true;
    for (const socket of this.sockets) socket.unpipe().pause();
  }

  /** New connections work again. The frozen ones stay silent for good, as behind a firewall that forgot them. */
  thaw(): void {
    this.frozen = false;
  }

  dropConnections(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  close(): void {
    this.server.close();
    this.dropConnections();
  }

  private track(socket: net.Socket): net.Socket {
    this.sockets.add(socket);
    return socket.on('error', () => undefined).on('close', () => this.sockets.delete(socket));
  }
}

export interface Seen {
  path: string;
  query: URLSearchParams;
  isWatch: boolean;
  /** A list of a whole kind, as opposed to a probe of one name. */
  isList: boolean;
  isMetadataOnly: boolean;
}

/** Stands before a hub's API server as its admin, for the answers that the real one will not give on demand. */
export class Saboteur {
  url: string;
  readonly seen: Seen[] = [];
  /** Returns a truthy value if it has answered the request itself. It may also change the query. */
  intercept: (request: Seen, response: ServerResponse<IncomingMessage>) => unknown = () => false;
  /** Holds back the real server's answer, which that has already made, until the promise resolves. */
  hold: (request: Seen) => Promise<unknown> | false = () => false;
  /** How late each event of a watch arrives. */
  eventDelayMs = 0;
  private server: https.Server;

  static async before(hub: Hub): Promise<Saboteur> {
    const saboteur = new Saboteur();
    const [serving, admin] = [await hub.pki.server(), await hub.pki.client('admin', ['system:masters'])];
    const tls = { ca: hub.pki.ca.certificate, cert: admin.certificate, key: admin.key };
    saboteur.server = https.createServer({ cert: serving.certificate, key: serving.key }, (request, response) => {
      const url = new URL(request.url, hub.url);
      const { accept = 'application/json', 'accept-encoding': encoding = 'identity' } = request.headers;
      const [query, isWatch] = [url.searchParams, url.searchParams.has('watch')];
      const isList = !isWatch && query.has('limit');
      const seen = { path: url.pathname, query, isWatch, isList, isMetadataOnly: accept.includes('Metadata') };
      saboteur.seen.push(seen);
      if (saboteur.intercept(seen, response)) return;
      const headers = { accept, 'accept-encoding': encoding };
      const upstream = https.get(url, { ...tls, headers }, async (answer) => {
        await saboteur.hold(seen);
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        pipeline(answer, delaying(isWatch ? saboteur.eventDelayMs : 0), response, () => undefined);
      });
      upstream.on('error', () => response.destroy());
    });
    await once(saboteur.server.listen(0, '127.0.0.1'), 'listening');
    saboteur.url = `https://127.0.0.1:${(saboteur.server.address() as net.AddressInfo).port}`;
    return saboteur;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }
}

function delaying(ms: number): Transform {
  return new Transform({
    transform(chunk, _, done) {
      setTimeout(() => this.push(chunk), ms);
      done();
    },
    flush: (done) => void setTimeout(done, ms),
  });
}
