# A layer over the project's own image, so that the dependencies installed for its tests serve its app too.
ARG BASE

FROM ${BASE}
USER 0
# Only noVNC's pages are needed. Installing its package would add a second Node and an OpenStack library.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      chromium fonts-dejavu-core matchbox-window-manager procps scrot socat websockify x11-utils x11vnc xvfb \
 && cd /tmp && apt-get download novnc && dpkg --extract novnc_*.deb / \
 && rm -rf /tmp/* /var/lib/apt/lists/*
USER 65534:65534
