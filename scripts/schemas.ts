// Writes profiles/*.schema.json, by which editors check and complete seedgate's files: npm run generate
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { profileSchema } from '../src/profile/schema.js';
import { checkFileSchema } from '../src/query/check/schema.js';

const SCHEMAS = {
  profile: profileSchema().meta({ title: 'A seedgate profile' }),
  check: checkFileSchema.meta({ title: 'A seedgate check file' }),
};

/** The content of each file, by its path. */
export async function schemaFiles(): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const [name, schema] of Object.entries(SCHEMAS)) {
    const filepath = fileURLToPath(new URL(`../profiles/${name}.schema.json`, import.meta.url));
    const json = JSON.stringify(schema.toJSONSchema({ target: 'draft-7', reused: 'ref' }));
    files.set(filepath, await format(json, { ...(await resolveConfig(filepath)), filepath }));
  }
  return files;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const [file, content] of await schemaFiles()) writeFileSync(file, content);
}
