import { RuleValidator } from '../../src/core/admission/rule-validator.js';
import { GraphWaiter } from '../../src/core/authorizer/graph-waiter.js';
import { apiVersionOf } from '../../src/kube/objects.js';
import { Offline } from './offline.js';

/** An authorizer and the admission rules of a profile that looks nothing up, in this process. */
export class OfflineAdmission extends Offline {
  readonly validator: RuleValidator;

  constructor(profile, { hardening = 'enforce', graceMs = 0, only = () => true } = {}) {
    super(profile, hardening);
    const [webhook] = this.profile.admission;
    const apiReader = () => ({ get: async () => undefined });
    const rules = webhook.rules.filter(only);
    this.validator = new RuleValidator(
      { ...webhook, rules },
      this.authorizer,
      apiReader,
      new GraphWaiter(this.authorizer, graceMs),
    );
  }

  /** A CREATE of `object`, an UPDATE from `old` to it, or a DELETE of `old`. */
  admit({ by = 'east', object = undefined, old = undefined, ...rest }) {
    const { apiVersion, kind, metadata } = object ?? old;
    const { group, plural } = [...this.profile.rules, ...this.profile.watched]
      .map(({ resource }) => resource)
      .find((resource) => resource.kind === kind && apiVersionOf(resource) === apiVersion);
    const operation = old ? (object ? 'UPDATE' : 'DELETE') : 'CREATE';
    const target = {
      group,
      resource: plural,
      subresource: '',
      namespace: metadata.namespace ?? '',
      name: metadata.name,
    };
    const caller = this.profile.identity.userOf(by);
    return this.validator.validate({ caller, operation, ...target, object, oldObject: old, ...rest });
  }

  /** The refusal's words, or `admitted`. */
  async answer(write): Promise<string> {
    return (await this.admit(write)).refusal?.message ?? 'admitted';
  }
}
