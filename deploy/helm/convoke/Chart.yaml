apiVersion: v2
name: convoke
description: A self-hosted runtime for teams of LLM agents. Bring your own Redis and S3 bucket.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
