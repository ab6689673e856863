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
# kubeadm's manifest runs the command `kube-controller-manager`. Its first line needs `env`.
COPY --from=build /usr/bin/env /usr/bin/env
COPY apps/kube-controller-manager/deploy/launcher /usr/local/bin/kube-controller-manager
# As in Go's image: kubeadm's manifest names no user, and only root can read the keys that it mounts.
# Any user will do for the program itself, and manager.yaml runs it as 65532.
USER 0:0
# Node would let the heap take only half of the container's memory limit, and at most 4 GiB.
ENV NODE_OPTIONS=--max-old-space-size-percentage=75
EXPOSE 10257
ENTRYPOINT ["/usr/local/bin/kube-controller-manager"]
