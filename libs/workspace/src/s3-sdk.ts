// Loaded on first use. Importing the SDK itself that way would lose its named exports in the bundle.
export { S3 } from '@aws-sdk/client-s3';
