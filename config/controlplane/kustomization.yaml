apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - admission.yaml
  - crds.yaml
  - manager.yaml
  - role.yaml
  - webhook.yaml
labels:
  - pairs:
      cluster.x-k8s.io/provider: control-plane-openshift-agent
patches:
  - path: conversion.yaml
    # The template has one version.
    target: {kind: CustomResourceDefinition, name: openshiftassistedcontrolplanes.controlplane.cluster.x-k8s.io}
