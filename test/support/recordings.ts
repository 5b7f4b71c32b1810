import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Admitter } from '../../src/admission/admitter.js';
import { WriteConfiner } from '../../src/admission/confine-writes.js';
import { fileLookups } from '../../src/admission/lookups.js';
import { chosenProfile } from '../../src/cli/profile-flags.js';
import { ManifestSet } from '../../src/kube/manifest-set.js';
import { Grace } from '../../src/policy/grace.js';
import { parseAdmissionReview } from '../../src/server/admission-review.js';
import { PROJECT_ROOT } from './binaries.js';
import { Offline } from './offline.js';
import { jsonLines } from './seedgate.js';

export function recorded(file: string) {
  return jsonLines(gunzipSync(readFileSync(join(PROJECT_ROOT, 'test/fixtures/recordings', file))).toString());
}

const keyOf = ({ kind, metadata: { namespace = '', name } }) => `${kind} ${namespace} ${name}`;

/** A profile's authorizer and admission over the objects of a recorded hub. */
export class RecordedHub extends Offline {
  private readonly held = new Map();

  constructor(profile: string, hardening, options = {}) {
    super(chosenProfile({ profile, profileOption: new Map(Object.entries(options)) }), hardening);
  }

  apply(...objects): this {
    for (const object of objects) this.held.set(keyOf(object), object);
    return super.apply(...objects);
  }

  delete(...objects): this {
    for (const object of objects) this.held.delete(keyOf(object));
    return super.delete(...objects);
  }

  stored(kind: string, namespace: string, name: string) {
    return this.held.get(keyOf({ kind, metadata: { namespace, name } }));
  }

  /** Takes the `request` of an AdmissionReview. */
  admit(webhook, request) {
    const manifests = [...this.held.values()].map((object) => ({ ...object, object, origin: () => 'a recording' }));
    const wanted = webhook.reads.map(({ resource }) => resource);
    const admitter = new Admitter(
      webhook,
      this.authorizer,
      fileLookups(
        new ManifestSet(
          manifests,
          wanted.map((resource) => ({ resource })),
        ),
      ),
    );
    return admitter.admit(parsed(request));
  }

  confine(request) {
    return new WriteConfiner('enforce', this.authorizer, new Grace(this.authorizer, 0)).admit(parsed(request));
  }
}

const parsed = (request) =>
  parseAdmissionReview({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
