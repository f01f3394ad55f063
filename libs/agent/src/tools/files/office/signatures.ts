export const isZip = (bytes: Buffer): boolean => bytes.toString('hex', 0, 4) === '504b0304';

/** The container of Office's formats before 2007, and of every file with a password. */
export const isCompoundFile = (bytes: Buffer): boolean => bytes.toString('hex', 0, 8) === 'd0cf11e0a1b11ae1';
