// How long after a fault ends seedgate answers rightly again, with --max-staleness 10s. See docs/performance.md.
import { installClusterBinaries } from '../test/support/binaries.js';
import { FaultRig } from '../test/support/fault-rig.js';
import { Link } from '../test/support/proxies.js';
import { elapsedMs, report, spread } from './measure.js';

installClusterBinaries();
let toEtcd: Link;
const rig = await FaultRig.start({ etcdVia: async (port) => (toEtcd = await Link.to(port)).port });
const toHub = await Link.to(rig.hub.port);

const faults = {
  'a frozen link': [() => toHub.freeze(), () => toHub.thaw()],
  'a killed API server': [() => rig.hub.apiServer.stop(), () => rig.hub.startApiServer()],
  'an API server cut off from etcd': [() => toEtcd.freeze(), () => (toEtcd.thaw(), toEtcd.dropConnections())],
};

try {
  await (await rig.serve(await rig.hub.kubeconfigFor('seedgate', [], `https://127.0.0.1:${toHub.port}`), 10)).ready();
  let shoots = 0;
  for (const [fault, [begin, end]] of Object.entries(faults)) {
    const seconds = [];
    for (let round = 0; round < 3; round++) {
      await begin();
      await rig.outlastLimit();
      await end();
      seconds.push((await elapsedMs(() => rig.grant(`shoot-${shoots++}`, 'aws'))) / 1000);
    }
    report(`Recovery after ${fault}, s`, spread(seconds, 1));
  }
} finally {
  await rig.stop();
  toHub.close();
  toEtcd.close();
}
