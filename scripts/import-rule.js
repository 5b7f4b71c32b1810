// A lint rule: imports run one way, between the folders of src/ and inside each of them, at any depth.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath, URL } from 'node:url';
import ts from 'typescript';

const SOURCE = fileURLToPath(new URL('../src', import.meta.url));

/** The two neighbours, files or folders, between which an import runs. */
function neighboursOf(file, specifier) {
  const [from, to] = [file, join(dirname(file), specifier.replace(/\.js$/, '.ts'))].map((path) => path.split('/'));
  const depth = from.findIndex((part, index) => part !== to[index]) + 1;
  return [from, to].map((parts) => parts.slice(0, depth).join('/'));
}

/** Imports of types count too, as a reader has to follow them all the same. */
function readImports() {
  const imports = new Map();
  for (const file of readdirSync(SOURCE, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
    const { importedFiles } = ts.preProcessFile(readFileSync(join(SOURCE, file), 'utf8'));
    for (const { fileName } of importedFiles.filter(({ fileName }) => fileName.startsWith('.'))) {
      const [from, to] = neighboursOf(file, fileName);
      imports.set(from, (imports.get(from) ?? new Set()).add(to));
    }
  }
  return imports;
}

function pathBetween(imports, start, end) {
  const paths = new Map([[start, [start]]]);
  for (const [current, path] of paths) {
    for (const next of imports.get(current) ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return paths.get(end);
}

/** A folder of src/ may import only from those that come before it in `layers`. */
export function oneWayImports(layers) {
  const imports = readImports();
  return {
    create(context) {
      const check = ({ source }) => {
        if (!source?.value?.startsWith('.')) return;
        const [from, to] = neighboursOf(relative(SOURCE, context.filename), source.value);
        const report = (message) => context.report({ node: source, message });
        if (from.includes('/')) {
          const circle = pathBetween(imports, to, from);
          if (circle) report(`This import closes a circle: ${[from, ...circle].join(' -> ')}`);
        } else if (!layers.slice(0, Math.max(layers.indexOf(from), 0)).includes(to)) {
          report(`${from}/ may import only from the folders before it in eslint.config.js, and ${to}/ is none.`);
        }
      };
      return { ImportDeclaration: check, ExportNamedDeclaration: check, ImportExpression: check };
    },
  };
}
