// Loaded on first use. Importing the SDK itself that way would lose its named exports in the bundle.
export {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
