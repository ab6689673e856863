import { controllers } from '@kcm/controllers';

export default { nodes: 1, controllerManager: controllers };
