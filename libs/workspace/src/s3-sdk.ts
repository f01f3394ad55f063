// Loaded on first use. Importing the SDK itself that way would lose its named exports in the bundle.
export { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
