# From the top of the repository:
#   docker build -f apps/kube-controller-manager/deploy/Dockerfile -t IMAGE .
FROM node:22-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --workspace apps/kube-controller-manager --ignore-scripts --no-audit --no-fund
RUN npm run build --workspace apps/kube-controller-manager

# The bundle needs no node_modules, and writes no file.
FROM gcr.io/distroless/nodejs22-debian12:nonroot
WORKDIR /app
COPY --from=build /src/apps/kube-controller-manager/package.json package.json
COPY --from=build /src/apps/kube-controller-manager/bin bin
COPY --from=build /src/apps/kube-controller-manager/dist dist
USER 65532:65532
EXPOSE 10257
ENTRYPOINT ["/nodejs/bin/node", "/app/bin/kube-controller-manager.js"]
