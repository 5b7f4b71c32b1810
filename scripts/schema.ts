// Writes profiles/profile.schema.json, by which editors check and complete a profile file: npm run generate
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { profileSchema } from '../src/profile/schema.js';

export const SCHEMA_FILE = fileURLToPath(new URL('../profiles/profile.schema.json', import.meta.url));

export async function schemaText(): Promise<string> {
  const schema = profileSchema()
    .meta({ title: 'A seedgate profile' })
    .toJSONSchema({ target: 'draft-7', reused: 'ref' });
  return format(JSON.stringify(schema), { ...(await resolveConfig(SCHEMA_FILE)), parser: 'json' });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(SCHEMA_FILE, await schemaText());
