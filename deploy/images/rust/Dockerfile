# Any Debian image with cargo, git and a C compiler can stand in for the default.
ARG BASE=rust:1

FROM ${BASE}
COPY Dockerfile /opt/hydra/
USER 65534:65534
WORKDIR /workspace
