apiVersion: v2
name: store
description: One of each thing that Helm waits for, for the sandbox's tests.
version: 0.1.0
