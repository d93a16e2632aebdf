# The image of executor pods, and of a driver that runs a bundled job. From the
# repository's root: docker build -f deploy/Dockerfile -t REGISTRY/vonk .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /vonk ./cmd/vonk

# This base has certificate authorities and time zones, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /vonk /usr/local/bin/vonk
# By number, or the kubelet cannot tell that it is not root.
USER 65532:65532
ENTRYPOINT ["vonk"]
