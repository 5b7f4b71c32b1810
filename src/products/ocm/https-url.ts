import { isIPv6 } from 'node:net';

// The hub's Go clients read these URLs. JavaScript's URL parser repairs input that Go's refuses, so it is not used to
// check them.
const USER_INFO = "[\\w.~!$&'()*+,;=%:@-]*";
const HOST_NAME = "[\\w.~!$&'()*+,;=\\u00a1-\\uffff-]+";
const HTTPS_URL = new RegExp(
  `^https://(?:${USER_INFO}@)?(?:${HOST_NAME}|\\[([^\\]/?#]+)\\])(?::(\\d*))?(?:[/?#]|$)`,
  'i',
);
const MAX_PORT = 65_535;
const MAX_QUOTED_LENGTH = 200;

export function isHttpsUrl(url: string): boolean {
  const match = HTTPS_URL.exec(url);
  if (!match || /\p{Cc}/u.test(url)) return false;
  const [, address, port] = match;
  const withoutQuery = url.replace(/\?[^#]*/, '');
  return (
    (address === undefined || isIPv6(address)) &&
    (!port || (Number(port) >= 1 && Number(port) <= MAX_PORT)) &&
    !/%(?![\da-f]{2})/i.test(withoutQuery)
  );
}

/** Hides any password in the URL, because messages reach the decision log. */
export function quoteUrl(url: string): string {
  const at = url.lastIndexOf('@');
  const safe = at < 0 ? url : `${/^\w+:\/\//.exec(url)?.[0] ?? ''}***${url.slice(at)}`;
  return JSON.stringify(safe.length > MAX_QUOTED_LENGTH ? `${safe.slice(0, MAX_QUOTED_LENGTH)}...` : safe);
}
