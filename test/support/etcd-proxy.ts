import { once } from 'node:events';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';

/** Passes an API server's calls on to etcd. Holding back the watches alone stalls its watch cache. */
export class EtcdProxy {
  port: number;
  private readonly watches = new Map<Duplex, Duplex>();
  private readonly server = http2.createServer();

  static async to(target: number): Promise<EtcdProxy> {
    const proxy = new EtcdProxy();
    proxy.server.on('session', (session) => {
      const etcd = http2.connect(`http://127.0.0.1:${target}`).on('error', () => session.destroy());
      session.on('close', () => etcd.destroy());
      session.on('stream', (near, headers) => proxy.forward(near, etcd.request(headers), headers[':path']));
    });
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    proxy.port = (proxy.server.address() as AddressInfo).port;
    return proxy;
  }

  async whileStalled(work: () => Promise<void>): Promise<void> {
    const stalled = [...this.watches];
    for (const [far, near] of stalled) far.unpipe(near);
    await work().finally(() => stalled.forEach(([far, near]) => far.pipe(near)));
  }

  close(): void {
    this.server.close();
  }

  private forward(near: http2.ServerHttp2Stream, far: http2.ClientHttp2Stream, path: string): void {
    let trailers = {};
    near.on('error', () => undefined).on('close', () => far.destroy());
    far.on('error', () => near.destroy()).on('close', () => this.watches.delete(far));
    far.on('trailers', (given) => (trailers = given));
    near.on('wantTrailers', () => near.sendTrailers(trailers)).pipe(far);
    far.on('response', (headers) => {
      if (near.destroyed) return;
      // gRPC sends an error as headers alone.
      if (headers['grpc-status']) return near.respond(headers, { endStream: true });
      near.respond(headers, { waitForTrailers: true });
      far.pipe(near);
      if (path.endsWith('/Watch')) this.watches.set(far, near);
    });
  }
}
