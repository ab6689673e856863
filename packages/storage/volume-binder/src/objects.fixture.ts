export const NFS = { nfs: { server: 'nfs.invalid', path: '/export' } };

export const volumeOf = (name, size = '1Gi', spec = {}, metadata = {}) => ({
  metadata: { name, ...metadata },
  spec: { capacity: { storage: size }, accessModes: ['ReadWriteOnce'], ...NFS, ...spec },
});

export const claimOf = (name, size = '1Gi', spec = {}, metadata = {}) => ({
  metadata: { namespace: 'shop', name, ...metadata },
  spec: { resources: { requests: { storage: size } }, accessModes: ['ReadWriteOnce'], ...spec },
});
