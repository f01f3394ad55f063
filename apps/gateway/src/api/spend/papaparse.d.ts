// The published types would reach the dashboard too, and bring Node's with them.
declare module 'papaparse' {
  const Papa: {
    unparse(rows: unknown[][], options: { escapeFormulae: RegExp }): string;
  };
  export default Papa;
}
