import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { chosenProfile } from '../../src/cli/profile-flags.js';
import { ConfineWritesValidator } from '../../src/core/admission/confine-writes.js';
import { RuleValidator } from '../../src/core/admission/rule-validator.js';
import { GraphWaiter } from '../../src/core/authorizer/graph-waiter.js';
import { ManifestSet } from '../../src/kube/manifests/manifest-set.js';
import { parseAdmissionReview } from '../../src/server/admission-review.js';
import { fileApiReader } from '../../src/sources/api-readers.js';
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
    const validator = new RuleValidator(
      webhook,
      this.authorizer,
      fileApiReader(
        new ManifestSet(
          manifests,
          wanted.map((resource) => ({ resource })),
        ),
      ),
    );
    return validator.validate(parsed(request));
  }

  confine(request) {
    return new ConfineWritesValidator('enforce', this.authorizer, new GraphWaiter(this.authorizer, 0)).validate(
      parsed(request),
    );
  }
}

const parsed = (request) =>
  parseAdmissionReview({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
