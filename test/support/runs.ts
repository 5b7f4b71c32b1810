/** How many random cases a costly property test draws. `npm run test:unit` sets PROPERTY_SHARE to draw fewer. */
export function runs(count: number): number {
  return Math.ceil(count * Number(process.env.PROPERTY_SHARE ?? 1));
}
