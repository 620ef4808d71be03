apiVersion: v2
name: linalgd
description: Dense linear algebra on shared GPUs, behind a proxy that keeps each session with its replica
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
