import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname } from 'node:path';

export interface Asset {
  /** A file extension. */
  readonly type: string;
  readonly content: string;
}

const PAGE_FOLDER = new URL('page/', import.meta.url);
const SERVED = ['.html', '.css', '.js', '.ts'];

/** All that the browser loads, by name. No request ever names a file. */
export async function loadAssets(): Promise<Map<string, Asset>> {
  const { resolve } = createRequire(import.meta.url);
  const assets = new Map<string, Asset>([
    ['cytoscape.js', { type: '.js', content: readFileSync(resolve('cytoscape/dist/cytoscape.min.js'), 'utf8') }],
    ['cytoscape-dagre.js', { type: '.js', content: readFileSync(resolve('cytoscape-dagre'), 'utf8') }],
  ]);
  for (const name of readdirSync(PAGE_FOLDER).filter((file) => SERVED.includes(extname(file)))) {
    const content = readFileSync(new URL(name, PAGE_FOLDER), 'utf8');
    if (extname(name) === '.ts')
      assets.set(name.replace(/ts$/, 'js'), { type: '.js', content: await compiled(content) });
    else assets.set(name, { type: extname(name), content });
  }
  return assets;
}

/** Compiles the page's TypeScript. This runs only in a checkout, where the compiler is installed. */
async function compiled(source: string): Promise<string> {
  const { default: ts } = await import('typescript');
  const compilerOptions = { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.ESNext, verbatimModuleSyntax: true };
  return ts.transpileModule(source, { compilerOptions }).outputText;
}
