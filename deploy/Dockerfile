# Build from the repository's root: docker build -f deploy/Dockerfile -t convoke .
FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner node --group node /data \
  && ln -s /opt/convoke/dist/convoke.js /usr/local/bin/convoke
COPY --from=build /source/package.json /opt/convoke/package.json
COPY --from=build /source/dist /opt/convoke/dist
COPY --from=build /source/skills /opt/convoke/skills
# The base image's `node`, by number, since Kubernetes cannot tell that a name is not root.
USER 1000:1000
ENV HOME=/data CONVOKE_HOME=/data/convoke
ENV CONVOKE_LISTEN=0.0.0.0:18790 CONVOKE_HEALTH_LISTEN=0.0.0.0:18790 CONVOKE_METRICS_LISTEN=0.0.0.0:9464
# Caches and commands' folders. Nothing here has to outlive the container.
VOLUME /data
WORKDIR /data
EXPOSE 18790 9464
HEALTHCHECK --interval=10s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:18790/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
# tini reaps what commands and MCP servers leave behind.
ENTRYPOINT ["tini", "--", "convoke"]
CMD ["--help"]
