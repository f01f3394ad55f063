FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm run build

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner node /data \
  && ln -s /opt/convoke/dist/convoke.js /usr/local/bin/convoke
COPY --from=build /source/package.json /opt/convoke/
COPY --from=build /source/dist /opt/convoke/dist
COPY --from=build /source/skills /opt/convoke/skills
USER node
ENV CONVOKE_HOME=/data CONVOKE_LISTEN=0.0.0.0:18790 CONVOKE_HEALTH_LISTEN=0.0.0.0:18790
EXPOSE 18790
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:18790/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["convoke"]
