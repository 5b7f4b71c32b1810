import type { Profile } from '../profile/profile.js';
import { Runtime, type RuntimeSettings } from '../sources/runtime.js';
import { counted } from '../util/words.js';
import { warn } from './print/output.js';
import { clearProgress, showProgress } from './print/progress.js';

const MAX_WARNINGS = 10;

/** Reads the objects once, for a command that answers and exits. Progress and warnings go to the terminal. */
export async function loadRuntime(
  profile: Profile,
  settings: RuntimeSettings,
  read = (runtime: Runtime): Promise<void> => runtime.read(),
): Promise<Runtime> {
  const malformed = new Map<string, readonly string[]>();
  try {
    const runtime = await Runtime.open(profile, settings, {
      malformed: (object, problems) => malformed.set(object, problems),
      progress: (count) => showProgress(() => `Read ${counted(count, 'object')}`),
      info: () => undefined,
      warn: (_, message) => warn(message),
    });
    await read(runtime);
    for (const [object, problems] of [...malformed].slice(0, MAX_WARNINGS)) warn(`${object}: ${problems.join('; ')}`);
    if (malformed.size > MAX_WARNINGS) warn(counted(malformed.size - MAX_WARNINGS, 'more malformed object'));
    return runtime;
  } finally {
    clearProgress();
  }
}
