# Any Debian image with go, git and a C compiler can stand in for the default.
ARG BASE=golang:1.26

FROM ${BASE}
COPY Dockerfile /opt/hydra/
USER 65534:65534
WORKDIR /workspace
