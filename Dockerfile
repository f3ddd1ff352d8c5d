# Builds for the machine's own architecture. A release joins one build from amd64 and one from arm64.
ARG BUILDER=rust:1.95-bookworm
FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --workspace --exclude openshift-agent-lab \
        --bin openshift-agent-bootstrap --bin openshift-agent-controlplane \
    && hack/image-root.sh target/release /image

FROM scratch
COPY --from=build /image /
COPY LICENSE /licenses/
# A number, or the kubelet cannot tell that it is not root.
USER 65532:65532
