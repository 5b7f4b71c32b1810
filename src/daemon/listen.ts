import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf } from '../util/errors.js';

/** Resolves to the `host:port` that was bound. `flag` is named if the port cannot be had. */
export async function listen(server: Server, host: string, port: number, flag: string): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new Error(`cannot open ${flag}: ${messageOf(error)}`, { cause: error });
  }
  const bound = server.address() as AddressInfo;
  return `${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
}
