import { describeQuarantine } from '../quarantine/record.js';
import { listQuarantines } from '../quarantine/store.js';
import { limit, type Check } from './check.js';

/** One that has been forgotten looks like an agent that is broken. */
export const checkQuarantines: Check = async ({ client }) =>
  (await listQuarantines(client)).map((quarantine) => limit('quarantine-active', describeQuarantine(quarantine)));
