//! What users install: the files in `dist/`, the kustomizations, the templates and the make targets.

mod clusterctl;
mod deploy;
mod fetch_tools;
mod kustomize;
mod prerequisites;
mod support;
mod templates;
