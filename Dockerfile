FROM --platform=$BUILDPLATFORM golang:1.27.3 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION="$VERSION" && mkdir /data

# It holds the system's CA certificates and no shell. Time zones are compiled in.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /var/lib/trino2es
# A number, so that Kubernetes can see that it is not root.
USER 65532:65532
ENV TRINO2ES_DATA_DIR=/var/lib/trino2es \
    TRINO2ES_LOG_FORMAT=json
ENTRYPOINT ["/usr/local/bin/trino2es-worker"]
