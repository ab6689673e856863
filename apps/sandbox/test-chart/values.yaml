minAvailable: 2
