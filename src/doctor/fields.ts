import { checkFields, describeUnchecked, kindsReadBy } from '../core/populator/field-reads.js';
import { readSchemas } from '../kube/schema-sources.js';
import { fault, orElseOk, unchecked, type Check } from './check.js';

/** Whether the hub's kinds have the fields that a profile file reads. */
export const checkProfileFields: Check = async ({ client, profile: { name, fieldReads = [] } }) => {
  if (fieldReads.length === 0) return [];
  const schemas = await readSchemas(client, kindsReadBy(fieldReads));
  const found = checkFields(fieldReads, (resource) => schemas.get(resource));
  return orElseOk(
    [
      ...found.errors.map((error) => fault('field-unknown', error, 'mend the profile, or update the CRD')),
      ...describeUnchecked(found.unchecked).map((message) => unchecked('fields-not-checked', message)),
    ],
    'fields-known',
    `the hub's schemas have all the fields that ${name} reads`,
  );
};
