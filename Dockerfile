# Packs the binary that make release wrote, so the image holds the file that the checksums name. make image does both.
# The binary is static and needs no file of the base, so scratch works too.
ARG BASE_IMAGE=gcr.io/distroless/static:nonroot
FROM ${BASE_IMAGE}
ARG TARGETARCH
COPY out/manager-linux-${TARGETARCH} /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
