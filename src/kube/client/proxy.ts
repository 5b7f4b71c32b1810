import { BlockList, isIP } from 'node:net';

/** The proxy that kubectl takes from the environment to reach this server, if any. */
export function proxyFromEnvironment(server: string, env = process.env): string | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const variable = server.startsWith('http:') ? 'HTTP_PROXY' : 'HTTPS_PROXY';
  const proxy = read(variable);
  if (proxy === '') return undefined;

  const url = new URL(server);
  const [host, port] = [url.hostname.replace(/^\[|\]$/g, ''), url.port || (url.protocol === 'http:' ? '80' : '443')];
  const exempt = ['127.0.0.0/8', '::1', ...read('NO_PROXY').toLowerCase().split(',')];
  if (host === 'localhost' || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;

  const proxyUrl = proxy.includes('://') ? proxy : `http://${proxy}`;
  // Its value is not shown, as it may hold a password.
  if (!URL.canParse(proxyUrl)) throw new Error(`${variable} is not a URL`);
  return proxyUrl;
}

/** An entry of NO_PROXY is `*`, a CIDR range, or an address or a domain with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network !== undefined) return isInRange(host, network, Number(bits));

  const [, name = entry, onlyPort] = /^\[(.+)\]:(\d*)$/.exec(entry) ?? /^([^:]*):(\d*)$/.exec(entry) ?? [];
  if (name === '' || (onlyPort && onlyPort !== port)) return false;
  if (isIP(name) || isIP(host)) return isInRange(host, name, isIP(name) === 4 ? 32 : 128);
  // With a dot in front, a domain stands for its subdomains alone.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(host: string, network: string, bits: number): boolean {
  const family = isIP(network);
  if (family === 0 || family !== isIP(host) || bits > (family === 4 ? 32 : 128)) return false;
  const [range, type] = [new BlockList(), family === 4 ? 'ipv4' : 'ipv6'] as const;
  range.addSubnet(network, bits, type);
  return range.check(host, type);
}
