import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// Which folders of src/ each one may import. cli/ does the wiring and may import all.
const mayImport = {
  graph: [],
  kube: [],
  policy: ['graph', 'kube'],
  rbac: ['kube', 'policy'],
  certificates: ['kube'],
  admission: ['graph', 'kube', 'policy'],
  profile: ['graph', 'kube', 'policy', 'certificates', 'admission'],
  products: ['graph', 'kube', 'policy', 'certificates', 'admission', 'profile'],
  audit: ['graph', 'kube', 'policy', 'certificates', 'admission'],
  history: ['graph', 'kube', 'policy', 'audit'],
  guard: ['kube', 'certificates'],
  server: ['graph', 'kube', 'policy', 'admission', 'audit'],
  inquiry: ['graph', 'kube', 'policy', 'rbac', 'admission', 'audit', 'history'],
  fleet: ['kube', 'policy', 'rbac', 'admission', 'history'],
  check: ['graph', 'kube', 'policy', 'rbac', 'inquiry', 'fleet'],
  ui: ['graph', 'kube', 'policy', 'audit', 'inquiry', 'server'],
  install: ['kube', 'policy', 'rbac', 'certificates', 'admission'],
};

const importDirection = Object.entries(mayImport).map(([room, allowed]) => {
  const forbidden = [...Object.keys(mayImport), 'cli'].filter((other) => other !== room && !allowed.includes(other));
  const pattern = {
    regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
    message: `${room}/ may import only: ${allowed.join(', ') || 'itself'}.`,
  };
  return { files: [`src/${room}/**`], rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] } };
});

export default defineConfig(
  { ignores: ['dist', '.tools'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      eqeqeq: 'error',
    },
  },
  importDirection,
);
