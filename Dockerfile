# `make image` builds the same with no container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH make build

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/bin/cluster-cloud-operator /usr/bin/cluster-cloud-operator
COPY manifests/*.yaml manifests/image-references /manifests/
USER 65532:65532
ENTRYPOINT ["/usr/bin/cluster-cloud-operator"]
LABEL io.openshift.release.operator=true
