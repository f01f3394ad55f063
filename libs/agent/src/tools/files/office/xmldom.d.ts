/** The package's own types would add the browser's to every file of the program, so it is imported by this path. */
declare module '@xmldom/xmldom/lib/index.js' {
  export interface Element {
    /** Only elements have one. */
    localName: string | null;
    textContent: string;
    childNodes: ArrayLike<Element>;
    attributes: ArrayLike<{ prefix: string | null; localName: string; value: string }>;
    getAttribute(name: string): string | null;
    getElementsByTagNameNS(namespace: string, name: string): ArrayLike<Element>;
  }

  export class DOMParser {
    constructor(options: {
      errorHandler: Record<'warning' | 'error' | 'fatalError', (message: string) => void>;
    });
    parseFromString(text: string, type: 'text/xml'): { documentElement: Element };
  }
}
