# `make image` builds the same with no container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH GOFIPS140=v1.0.0 make build
# COPY keeps a link only inside a folder.
RUN mkdir /links && ln -s /usr/bin/cluster-cloud-operator /links/azure-config-credentials-injector

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/bin/cluster-cloud-operator /usr/bin/cluster-cloud-operator
COPY --from=build /links/ /
COPY manifests/*.yaml manifests/image-references /manifests/
USER 65532:65532
ENTRYPOINT ["/usr/bin/cluster-cloud-operator"]
LABEL io.openshift.release.operator=true
