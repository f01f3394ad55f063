// The published types bring in Node's, which would hide what a browser lacks.
declare module 'papaparse' {
  const Papa: {
    parse<Row>(
      text: string,
      options: { delimiter: string; preview: number; skipEmptyLines: 'greedy' },
    ): { data: Row[]; errors: { row?: number }[] };
  };
  export default Papa;
}
