# Any Debian image with python3 and its venv module can stand in for the default.
ARG BASE=python:3.13-slim

# Downloads happen in a stage of their own, so that a private index and its certificates stay out of the image.
FROM ${BASE} AS packages
ARG PIP_INDEX_URL
COPY . /build/
RUN if [ -s /build/ca.pem ]; then export PIP_CERT=/build/ca.pem; fi \
 && python3 -m venv /opt/hydra/python \
 && /opt/hydra/python/bin/pip install --no-cache-dir -r /build/requirements.txt

FROM ${BASE}
# The slim image ships no bytecode, and a read-only sandbox would compile the library anew for every command.
# Debian's own Python keeps the headers that extensions need in a package of their own.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates g++ git make procps \
    $(python3 -c 'import os, sysconfig; os.path.exists(sysconfig.get_path("include") + "/Python.h") or print("python3-dev")') \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m compileall -q -x '/tests?/|lib2to3' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"
COPY --from=packages /opt/hydra/python /opt/hydra/python
ENV PATH=/opt/hydra/python/bin:$PATH
USER 65534:65534
WORKDIR /workspace
