import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import ts from 'typescript';
import { PROJECT_ROOT } from '../support/binaries.js';

const SOURCE = join(PROJECT_ROOT, 'src');
const PRODUCT_WORD =
  /garden|karmada|\bocm\b|open cluster management|klusterlet|seed(?!gate)|shoot|hypershift|internal secret|workload identit/i;

/** What users see, and so may name a product: examples in a message, and the routes that every profile has. */
const ALLOWED = /\b(such as|as under)\b.*|^ +seedgate .*|^\/webhooks\/(auth\/seed|admission\/seedrestriction)$/gm;
/** Calls whose texts are shown by --help. */
const HELP_CALL = /(^|\.)(addHelpText|option|requiredOption|subcommand)$/;

/** The identifiers and texts that name a product. Comments may, as they explain by example. */
function productNamesIn(code: string): string[] {
  const file = ts.createSourceFile('file.ts', code, ts.ScriptTarget.Latest);
  const found: string[] = [];
  const visit = (node, isHelp: boolean) => {
    const isText = ts.isLiteralExpression(node) || ts.isTemplateLiteralToken(node);
    if (ts.isMemberName(node) || (isText && !isHelp)) {
      const words = node.text.replace(ALLOWED, '').replace(/(?<=[a-z])(?=[A-Z])|[-_]/g, ' ');
      if (PRODUCT_WORD.test(words)) found.push(node.text);
    }
    const takesHelp = ts.isCallExpression(node) && HELP_CALL.test(node.expression.getText(file));
    ts.forEachChild(node, (child) => visit(child, isHelp || (takesHelp && child !== node.expression)));
  };
  visit(file, false);
  return found;
}

describe('the source outside src/products', () => {
  it('names no product, except in examples for users', () => {
    const sample = "ocmRule(kind === 'InternalSecret', `${a}/shoots`).option('--a', 'a seed'); // Gardener";
    expect(productNamesIn(sample)).to.deep.equal(['ocmRule', 'InternalSecret', '/shoots']);
    const found = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.ts') && !path.startsWith('products/'))
      .flatMap((path) => productNamesIn(readFileSync(join(SOURCE, path), 'utf8')).map((name) => `${path}: ${name}`));
    expect(found).to.deep.equal([]);
  });
});
