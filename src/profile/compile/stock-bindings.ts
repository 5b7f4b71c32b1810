import type { StockBinding } from '../../core/authorizer/policy.js';
import type { Sections } from '../sections.js';

export function compileStockBindings({ stockBindings }: Sections): StockBinding[] {
  // The schema leaves only the dot to escape. A * stops at a colon, so it takes in no binding with a longer name.
  return stockBindings.map(({ kind, name, labels = {} }) => ({
    kind,
    namePattern: `^${name.replaceAll('.', '[.]').replaceAll('*', '[^:]+')}$`,
    labels,
  }));
}
