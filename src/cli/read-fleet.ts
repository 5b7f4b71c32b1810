import type { FleetProfile } from '../admission/rules.js';
import { counted } from '../audit/log-reader.js';
import { Feed, type FeedSettings } from '../fleet/feed.js';
import { warn } from './print/output.js';
import { clearProgress, showProgress } from './print/progress.js';

const MAX_WARNINGS = 10;

/** For a command that answers and ends, with progress and warnings on the terminal. */
export async function readFleet(
  profile: FleetProfile,
  settings: FeedSettings,
  read = (feed: Feed): Promise<void> => feed.read(),
): Promise<Feed> {
  const malformed = new Map<string, readonly string[]>();
  try {
    const feed = await Feed.open(profile, settings, {
      malformed: (object, problems) => malformed.set(object, problems),
      progress: (count) => showProgress(() => `Read ${counted(count, 'object')}`),
      info: () => undefined,
      warn: (_, message) => warn(message),
    });
    await read(feed);
    for (const [object, problems] of [...malformed].slice(0, MAX_WARNINGS)) warn(`${object}: ${problems.join('; ')}`);
    if (malformed.size > MAX_WARNINGS) warn(counted(malformed.size - MAX_WARNINGS, 'more malformed object'));
    return feed;
  } finally {
    clearProgress();
  }
}
