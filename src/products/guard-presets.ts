import { hypershiftGuard } from './hypershift/guard.js';

/** The guards that `--preset` can name, each as the content of a guard file. */
export const GUARD_PRESETS = new Map<string, unknown>([[hypershiftGuard.name, hypershiftGuard]]);
