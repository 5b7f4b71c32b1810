import { expect } from 'chai';
import { proxyFromEnvironment } from '../../../src/kube/client/proxy.js';

describe('the proxy from the environment', () => {
  const HTTPS_PROXY = 'http://proxy.test:3128';

  // As kubectl 1.34 has it.
  for (const [host, NO_PROXY, isDirect] of [
    ['api.hub.test', '', false],
    ['api.hub.test', '*', true],
    ['api.hub.test', 'other.test, HUB.test', true],
    ['hub.test', 'hub.test', true],
    ['github.test', 'hub.test', false],
    ['hub.test', '.hub.test', false],
    ['api.hub.test', '.hub.test', true],
    ['hub.test', '*.hub.test', false],
    ['api.hub.test', '*.hub.test', true],
    ['api.hub.test', '*hub.test', false],
    ['hub.test', 'hub.test:443', true],
    ['hub.test:6443', 'hub.test:443', false],
    ['hub.test', ',:443,', false],
    ['192.0.2.1', '192.0.2.1', true],
    ['192.0.2.1:6443', '192.0.2.1:6443', true],
    ['192.0.2.1', '192.0.2.0/24', true],
    ['192.0.2.1', '192.0.2.128/25,192.0.2.0/33,::/0', false],
    ['192.0.2.1', '.2.1', false],
    ['[2001:db8::1]', '2001:db8::/32', true],
    ['[2001:db8::1]', '2001:db8:0::1', true],
    ['[2001:db8::1]:6443', '[2001:db8::1]:6443', true],
    ['[2001:db8::1]', '2001:db8::2', false],
    ['localhost', '', true],
    ['api.localhost', '', false],
    ['127.1.2.3', '', true],
    ['[::1]', '', true],
  ]) {
    it(`is ${isDirect ? 'not ' : ''}used for ${host} with NO_PROXY=${NO_PROXY}`, () => {
      const proxy = proxyFromEnvironment(`https://${host}`, { HTTPS_PROXY, NO_PROXY });
      expect(proxy).to.equal(isDirect ? undefined : HTTPS_PROXY);
    });
  }

  it('comes from the variable in upper case, unless that is empty', () => {
    const proxyWith = (env) => proxyFromEnvironment('https://hub.test', { https_proxy: 'lower:1', ...env });
    expect([proxyWith({ HTTPS_PROXY }), proxyWith({ HTTPS_PROXY: '' })]).to.deep.equal([HTTPS_PROXY, 'http://lower:1']);
  });

  it('is refused without its password if it is no URL', () => {
    expect(() => proxyFromEnvironment('https://hub.test', { HTTPS_PROXY: 'http://me:hunter2@[' })).to.throw(
      /^HTTPS_PROXY is not a URL$/,
    );
  });
});
