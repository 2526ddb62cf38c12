# Any Debian image can stand in for the default.
ARG BASE=debian:stable-slim

FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git \
    catch2 cmake g++ libgmock-dev libgtest-dev make ninja-build pkg-config \
 && rm -rf /var/lib/apt/lists/*
COPY Dockerfile /opt/hydra/
USER 65534:65534
WORKDIR /workspace
