export {
  BITS,
  contains,
  formatCidr,
  overlaps,
  parseAddress,
  parseCidr,
  type Cidr,
  type Family,
} from './cidr.js';
