# `npm run generate` writes this file from the controllers' declared permissions and caches.
# The kustomization leaves it out. Copy from it for each controller that you add to manager.yaml.
