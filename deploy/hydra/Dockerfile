# The coordinator and the nodes. Build it from the repository's root: docker build -f deploy/hydra/Dockerfile .
ARG BUILDER=golang:1.26.8-bookworm
ARG BASE=debian:12.12-slim

FROM ${BUILDER} AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /hydra ./cmd/hydra

FROM ${BASE}
USER 0
# Any user may be given the volumes, so that branches in your repositories can belong to you.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/* \
 && install -d -m 1777 /var/lib/hydra /var/lib/invitation
COPY --from=build /hydra /usr/local/bin/hydra
COPY deploy/hydra/container.sh /usr/local/bin/hydra-container
ENV HYDRA_HOME=/var/lib/hydra/home HOME=/var/lib/hydra/user
USER 1000:1000
CMD ["hydra", "--help"]
