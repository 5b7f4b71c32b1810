import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { pino } from 'pino';
import { trimmer } from '../../src/core/populator/fields.js';
import { KubeClient } from '../../src/kube/client/client.js';
import { inClusterCredentials } from '../../src/kube/client/credentials.js';
import { Informer } from '../../src/kube/informer/informer.js';
import { CONFIG_MAPS, SERVICE_ACCOUNTS } from '../../src/kube/resources.js';
import { needsCluster } from '../support/binaries.js';
import { EtcdProxy } from '../support/etcd-proxy.js';
import { Hub, statusOf } from '../support/hub.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { Saboteur } from '../support/proxies.js';
import { jsonLines } from '../support/seedgate.js';

const failWith = (code) => (response) =>
  response.writeHead(code).end(JSON.stringify({ kind: 'Status', code, message: `status ${code}` }));
const send = (text) => (response) => response.writeHead(200).end(text);

describe('an informer on a real API server', () => {
  needsCluster();
  let hub, toEtcd, saboteur, client, running, namespace;
  let count = 0;

  const setValue = (name, value) =>
    hub.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name },
      data: { value, other: 'dropped' },
    });

  function follow(maxStalenessMs = 4000, using = client) {
    const values = new Map();
    const history = [];
    const controller = new AbortController();
    let logged = '';
    const informer = new Informer({
      client: using,
      resource: CONFIG_MAPS,
      namespace,
      maxStalenessMs,
      log: pino({}, { write: (line) => (logged += line) }),
      transform: trimmer(['data.value']),
      handlers: [
        {
          onUpsert: ({ metadata: { name }, data: { value } }) =>
            history.push(`${name}=${value}`) && values.set(name, value),
          onDelete: ({ metadata: { name } }) => history.push(`${name} gone`) && values.delete(name),
        },
      ],
    });
    running = { controller, done: informer.run(controller.signal) };
    const holds = (name, value) => eventually(() => expect(values.get(name)).to.equal(value));
    const settled = () => eventually(() => expect(informer.syncState()).to.equal(undefined));
    return {
      informer,
      values,
      history,
      holds,
      settled,
      failures: () => jsonLines(logged).filter(({ error }) => error),
    };
  }

  /** Lets the real server make its next full list, and keeps that from the informer until `release`. */
  function holdNextList() {
    const held = { isHeld: false, release: undefined };
    const released = new Promise((resolve) => (held.release = resolve));
    saboteur.hold = ({ isList, isMetadataOnly }) => isList && !isMetadataOnly && (held.isHeld = true) && released;
    return held;
  }

  /** Ends the watches that open from now on with this answer, once. */
  function breakNextWatch(answer) {
    let isDone = false;
    saboteur.intercept = ({ isWatch }, response) => isWatch && !isDone && (isDone = true) && answer(response);
  }

  before(async () => {
    hub = await Hub.start({ etcdVia: async (port) => (toEtcd = await EtcdProxy.to(port)).port });
    saboteur = await Saboteur.before(hub);
    client = await hub.connect(hub.writeKubeconfig({ token: 'unused' }, saboteur.url));
  });
  beforeEach(() => {
    namespace = `case-${count++}`;
    saboteur.intercept = () => false;
    saboteur.hold = () => false;
    saboteur.seen.length = 0;
  });
  afterEach(async () => {
    running?.controller.abort();
    await running?.done;
  });
  after(async () => {
    saboteur?.close();
    await hub?.stop();
    toEtcd?.close();
  });

  it('lists in pages, keeps only the wanted fields, and applies no part of a list that fails', async () => {
    await hub.ensureNamespace(namespace);
    for (let batch = 0; batch < 11; batch++) {
      await Promise.all(Array.from({ length: 50 }, (_, index) => setValue(`map-${batch}-${index}`, 'x')));
    }
    const { informer, values, failures, settled } = follow(20_000);
    await settled();
    expect(values.size).to.equal(550);

    // The first page shows a change that no watch tells of, and the second page fails.
    saboteur.intercept = ({ query, isWatch }, response) =>
      (isWatch || query.has('continue')) && failWith(410)(response);
    await eventually(() => expect(failures().map(({ verb }) => verb)).to.include.members(['list', 'watch']));
    await setValue('map-0-1', 'unseen');
    const failuresSoFar = failures().length;
    await eventually(() => expect(failures().length).to.be.above(failuresSoFar + 3));
    expect(values.get('map-0-1')).to.equal('x');
    expect(informer.syncState()).not.to.equal(undefined);

    saboteur.intercept = () => false;
    await settled();
    expect(informer.status()).to.include({ objects: 550, notReady: undefined });
    expect(values.get('map-0-1')).to.equal('unseen');
    expect([...informer.objects()][0]).to.deep.equal({
      metadata: { name: 'map-0-0', namespace },
      data: { value: 'x' },
    });
  });

  it('follows a burst of creates and deletes by watching alone', async () => {
    await setValue('first', 'naïve ✓');
    const { informer, values, holds } = follow(300_000);
    await eventually(() => expect(informer.status().notReady).to.equal(undefined));
    const listsSoFar = saboteur.seen.filter(({ isList }) => isList).length;
    const names = Array.from({ length: 60 }, (_, index) => `burst-${index}`);
    await Promise.all(names.map((name) => setValue(name, 'x')));
    await Promise.all(names.slice(1).map((name) => hub.admin.delete(CONFIG_MAPS, { namespace, name })));
    await setValue('last', 'done');
    await holds('last', 'done');
    expect(Object.fromEntries(values)).to.deep.equal({ first: 'naïve ✓', 'burst-0': 'x', last: 'done' });
    expect(saboteur.seen.filter(({ isList }) => isList)).to.have.length(listsSoFar);
  });

  for (const occasion of ['the first list', 'a list after a 410']) {
    it(`applies changes while ${occasion} runs, which then undoes none of them`, async () => {
      for (const name of ['changed', 'deleted', 'left']) await setValue(name, 'old');
      let held = occasion === 'the first list' && holdNextList();
      const { informer, values, history, holds, settled } = follow(20_000);
      if (!held) {
        await settled();
        held = holdNextList();
        breakNextWatch(failWith(410));
      }
      await eventually(() => expect(held.isHeld).to.equal(true));
      await setValue('changed', 'new');
      await hub.admin.delete(CONFIG_MAPS, { namespace, name: 'deleted' });
      await setValue('created', 'new');
      await holds('created', 'new');
      expect(Object.fromEntries(values)).to.include({ changed: 'new' }).and.not.to.have.property('deleted');
      expect(informer.syncState()).not.to.equal(undefined);

      history.length = 0;
      held.release();
      await settled();
      expect(Object.fromEntries(values)).to.deep.equal({ changed: 'new', created: 'new', left: 'old' });
      expect(history.filter((change) => change !== 'left=old')).to.deep.equal([]);
    });
  }

  it('confirms an idle or a busy kind by metadata alone, and resumes a cut watch without a full list', async () => {
    await setValue('map', '0');
    const { holds, settled, failures } = follow();
    await settled();
    saboteur.seen.length = 0;
    breakNextWatch(send(''));
    const checks = () => saboteur.seen.filter(({ isList, isMetadataOnly }) => isList && isMetadataOnly).length;
    await eventually(() => expect(failures()).to.have.length(1));
    await settled();
    let value = 0;
    while (checks() < 3) {
      await setValue('map', String(++value));
      await holds('map', String(value));
    }
    expect(saboteur.seen.filter(({ isList }) => isList)).to.have.length(checks());
  });

  it('corrects a first list that the watch cache had wrong', async () => {
    await setValue('map', 'true');
    const { resourceVersion } = await hub.admin.page(CONFIG_MAPS, { namespace });
    const items = [{ metadata: { namespace, name: 'map', resourceVersion: '1' }, data: { value: 'stuck' } }];
    const stuck = send(JSON.stringify({ metadata: { resourceVersion }, items }));
    saboteur.intercept = ({ isList, query }, response) =>
      isList && query.get('resourceVersion') === '0' && stuck(response);
    const { history, holds } = follow(300_000);
    await holds('map', 'true');
    expect(history).to.deep.equal(['map=stuck', 'map=true']);
  });

  it('waits as long as Retry-After asks, without counting a failure', async () => {
    await setValue('map', 'seen');
    const times = [];
    saboteur.intercept = ({ isList }, response) =>
      isList && times.push(performance.now()) === 1 && response.writeHead(429, { 'Retry-After': '1' }).end();
    const { holds, failures } = follow(60_000);
    await holds('map', 'seen');
    expect(times[1] - times[0]).to.be.at.least(990);
    expect(failures()).to.deep.equal([]);
  });

  it('tells an absent object from a kind that is not served, and gives up at once on a wait that is too long', async () => {
    expect(await client.get(CONFIG_MAPS, { namespace, name: 'absent' })).to.equal(undefined);
    for (const unserved of [{ group: 'unheard.example' }, { version: 'v9' }, { plural: 'unheardofs' }]) {
      expect(await statusOf(client.get({ ...CONFIG_MAPS, ...unserved }, { namespace, name: 'any' }))).to.equal(404);
    }
    saboteur.intercept = (_, response) => response.writeHead(429, { 'Retry-After': '3600' }).end();
    saboteur.seen.length = 0;
    expect(await statusOf(client.get(CONFIG_MAPS, { namespace, name: 'any' }))).to.equal(429);
    expect(saboteur.seen).to.have.length(1);
  });

  const event = JSON.stringify({
    type: 'ADDED',
    object: { metadata: { name: 'ghost', resourceVersion: '1' }, data: { value: 'x' } },
  });
  const badWatches = {
    'status 410': [failWith(410), 'status 410'],
    'status 429': [failWith(429), 'status 429'],
    'an ERROR event': [
      send(`${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old' } })}\n`),
      'too old',
    ],
    'a malformed line': [send(`{"type":"ADDED",oops}\n${event}\n`), 'malformed line'],
    'an event without an object': [send('{"type":"DELETED"}\n'), 'malformed line'],
    'a torn last line': [send(event.slice(0, -5)), 'middle of a line'],
    'a cut socket': [(response) => response.write(event.slice(0, -5), () => response.destroy()) || true, 'aborted'],
    'an early clean end': [send(''), 'closed early'],
    silence: [(response) => response.writeHead(200).flushHeaders() ?? true, 'did not finish'],
  };
  for (const [name, [answer, message]] of Object.entries(badWatches)) {
    it(`misses nothing when watches meet ${name}`, async () => {
      await setValue('map', 'before');
      saboteur.intercept = ({ isWatch }, response) => isWatch && answer(response);
      const { informer, values, holds, failures } = follow();
      await eventually(() =>
        expect(
          failures()
            .map(({ error }) => error)
            .join(),
        ).to.include(message),
      );
      await setValue('map', 'after');
      await holds('map', 'after');
      expect(values.has('ghost')).to.equal(false);
      saboteur.intercept = () => false;
      await eventually(() => expect(informer.status().notReady).to.equal(undefined));
    });
  }

  const badLists = {
    'status 410': failWith(410),
    'status 429': failWith(429),
    'no items': send('{"metadata":{"resourceVersion":"9"}}'),
  };
  for (const [name, answer] of Object.entries(badLists)) {
    it(`keeps its objects but goes stale, backing off, when lists meet ${name}`, async () => {
      await setValue('map', 'before');
      const { informer, values, holds, failures } = follow(2500);
      await holds('map', 'before');
      saboteur.intercept = (_, response) => answer(response);
      await eventually(() => expect(informer.status().fresh).to.equal(false));
      const failedLists = () => failures().filter(({ verb }) => verb === 'list');
      await eventually(() => expect(failedLists().length).to.be.above(2));
      expect(values.get('map')).to.equal('before');
      expect(failedLists().at(-1).retryInMs).to.be.within(460, 625);
      saboteur.intercept = () => false;
      await setValue('map', 'after');
      await holds('map', 'after');
    });
  }

  describe('behind a watch cache that has stalled', () => {
    const silence = ({ isWatch }, response) => isWatch && setTimeout(() => response.end(), 1000);
    const fromCache = ({ isList, query }) => isList && query.get('resourceVersion') === '0';
    const watches = () => saboteur.seen.filter(({ isWatch }) => isWatch).length;
    async function outlastWatches(count, check = () => undefined) {
      const until = watches() + count;
      while (watches() < until) await sleep(20).then(check);
    }
    /** Answers as the watch cache would now. */
    async function cacheOfNow() {
      const { resourceVersion, items } = await hub.admin.page(CONFIG_MAPS, { namespace });
      return send(JSON.stringify({ metadata: { resourceVersion }, items }));
    }

    for (const [change, make, value] of [
      ['an update', () => setValue('map', 'after'), 'after'],
      ['a deletion', () => hub.admin.delete(CONFIG_MAPS, { namespace, name: 'map' }), undefined],
    ]) {
      it(`is not believed from when it has missed ${change} until a watch delivers that`, async () => {
        await setValue('map', 'before');
        const { informer, holds, settled } = follow(2000);
        await settled();
        await toEtcd.whileStalled(async () => {
          await make();
          await holds('map', value);
          await outlastWatches(4, () => expect(informer.syncState()).to.equal('unknown'));
          expect(informer.status().notReady).to.include('the watch misses changes');
        });
        await settled();
      });
    }

    it('is not believed at the start either, and after a 410 only once the cache has the change', async () => {
      await setValue('map', 'before');
      let cache = await cacheOfNow();
      await setValue('map', 'after');
      const stalled = (request, response) => (fromCache(request) ? cache(response) : silence(request, response));
      saboteur.intercept = stalled;
      const { informer, holds, settled } = follow(2000);
      await holds('map', 'after');
      saboteur.intercept = (request, response) =>
        request.isWatch && request.isMetadataOnly ? failWith(410)(response) : stalled(request, response);
      await outlastWatches(4, () => expect(informer.syncState()).to.equal('unknown'));
      cache = await cacheOfNow();
      await settled();
    });

    it('is believed again once its watch has delivered new changes and missed none', async () => {
      await setValue('map', 'before');
      saboteur.intercept = silence;
      const { holds, settled } = follow(2000);
      await settled();
      await setValue('map', 'lost');
      await holds('map', 'lost');
      saboteur.intercept = (request, response) => request.isMetadataOnly && silence(request, response);
      await outlastWatches(3);
      await setValue('other', 'new');
      await settled();
    });

    it('takes no list from the cache for a confirmation', async () => {
      await setValue('map', 'cached');
      saboteur.intercept = (request, response) => request.isList && !fromCache(request) && failWith(429)(response);
      const { informer, holds, failures, settled } = follow(300_000);
      await holds('map', 'cached');
      await eventually(() => expect(failures().length).to.be.above(1));
      expect([informer.syncState(), informer.confirmedAt]).to.deep.equal(['unknown', -Infinity]);
      saboteur.intercept = () => false;
      await settled();
    });

    it('takes no watch for a confirmation, so a missed change is not outlived by more than the limit', async () => {
      await setValue('map', 'before');
      saboteur.intercept = silence;
      const { informer, settled } = follow(6000);
      await settled();
      saboteur.intercept = (request, response) =>
        request.isList ? failWith(429)(response) : silence(request, response);
      const stalledAt = performance.now();
      await outlastWatches(3);
      expect(informer.confirmedAt).to.be.below(stalledAt);
    });
  });

  // A real etcd cannot be made to give one object the same revision twice on demand.
  describe('after a restore of etcd that leaves an object with its version and other content', () => {
    async function restoreWith(changes) {
      const { resourceVersion, items } = await hub.admin.page(CONFIG_MAPS, { namespace });
      const restored = [{ metadata: { ...items[0].metadata, ...changes }, data: { value: 'restored' } }];
      const answer = send(JSON.stringify({ metadata: { resourceVersion }, items: restored }));
      return ({ isList }, response) => isList && answer(response);
    }

    it('tells by the time of the write', async () => {
      await setValue('map', 'lost');
      const { holds, settled } = follow(2000);
      await settled();
      saboteur.intercept = await restoreWith({ managedFields: [{ time: '2020-01-01T00:00:00Z' }] });
      await holds('map', 'restored');
      await settled();
    });

    it('tells by the content, if the hub was away in between', async () => {
      await setValue('map', 'lost');
      const { values, failures, settled } = follow(2000);
      await settled();
      saboteur.intercept = (_, response) => failWith(503)(response);
      await eventually(() => expect(failures().filter(({ verb }) => verb === 'list').length).to.be.above(1));
      saboteur.intercept = await restoreWith({});
      await settled();
      expect(values.get('map')).to.equal('restored');
    });
  });

  it("works with a pod's credentials", async () => {
    await setValue('map', 'seen');
    const account = { namespace, name: 'reader' };
    await hub.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
    await hub.grant(`system:serviceaccount:${namespace}:reader`, [
      { apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] },
    ]);
    const { status } = await hub.admin.create(SERVICE_ACCOUNTS, { ...account, subresource: 'token' }, { spec: {} });
    const root = scratchFolder();
    const mount = join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
    mkdirSync(mount, { recursive: true });
    writeFileSync(join(mount, 'token'), `${status.token}\n`);
    copyFileSync(hub.pki.ca.certificateFile, join(mount, 'ca.crt'));

    Object.assign(process.env, { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: hub.port });
    const inPod = new KubeClient(await inClusterCredentials(root));
    delete process.env.KUBERNETES_SERVICE_HOST;
    delete process.env.KUBERNETES_SERVICE_PORT;
    await follow(60_000, inPod).holds('map', 'seen');
    inPod.close();
  });
});
