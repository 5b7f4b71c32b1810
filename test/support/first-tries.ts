import { SHOOTS } from '../../src/products/gardener/resources.js';
import type { FaultRig } from './fault-rig.js';
import { gardenlet, onSecret, shoot } from './gardener.js';
import type { Saboteur } from './proxies.js';

const WRITERS = 4;

/**
 * Creates Shoots, and the moment each exists asks for its key pair as its seed, and to delete it as another. seedgate
 * must be reading through the saboteur, which has it list all Shoots again and again meanwhile.
 */
export async function firstTries(rig: FaultRig, saboteur: Saboteur, count: number, prefix = 'try') {
  const outcome = { refusedOwners: 0, allowedStrangers: 0, fullLists: 0 };
  // A read that fails is followed by a full list, and leaves the watch alone.
  let failures = 0;
  saboteur.intercept = ({ path, isList, isWatch, isMetadataOnly, query }, response) => {
    if (isWatch || !path.endsWith('/shoots')) return false;
    if (isList && !isMetadataOnly && !query.has('continue')) outcome.fullLists++;
    // Only the probe of the cache fails. The probe of etcd is a part of each list, which would then never succeed.
    const isCacheProbe = !isList && query.get('resourceVersion') === '0';
    return isCacheProbe && failures === outcome.fullLists && ++failures && response.writeHead(500).end();
  };
  const strangers = [];
  let made = 0;
  const write = async () => {
    while (made < count || outcome.fullLists === 0) {
      const name = `${prefix}-${made++}`;
      await rig.hub.admin.create(SHOOTS, { namespace: 'garden-dev' }, shoot(name, 'aws'));
      strangers.push(rig.server.ask(gardenlet('gcp'), onSecret('delete', `${name}.ssh-keypair`)));
      const owner = await rig.server.ask(gardenlet('aws'), onSecret('get', `${name}.ssh-keypair`));
      outcome.refusedOwners += Number(owner !== 'allow');
    }
  };
  await rig.hub.ensureNamespace('garden-dev');
  await Promise.all(Array.from({ length: WRITERS }, write));
  outcome.allowedStrangers = (await Promise.all(strangers)).filter((verdict) => verdict === 'allow').length;
  saboteur.intercept = () => false;
  return outcome;
}
