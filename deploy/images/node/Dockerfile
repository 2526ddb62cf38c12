# Any Debian image with node and npm can stand in for the default.
ARG BASE=node:24-slim

FROM ${BASE}
# The compiler and Python are for packages with native code.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates g++ git make procps python3 \
 && rm -rf /var/lib/apt/lists/*
COPY Dockerfile /opt/hydra/
USER 65534:65534
WORKDIR /workspace
