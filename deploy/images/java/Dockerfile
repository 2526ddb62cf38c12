# Any Debian or Ubuntu image with a JDK, Maven, git and Perl can stand in for the default.
ARG BASE=maven:3-eclipse-temurin-17

FROM ${BASE}
# A repository in several languages gets only /usr/local of this image. A link to sources or documents may lead nowhere.
RUN home() { dirname "$(dirname "$(readlink -f "$(command -v "$1")")")"; } \
 && { cp -RL "$(home javac)" /usr/local/jdk; cp -RL "$(home mvn)" /usr/local/maven; true; } \
 && JAVA_HOME=/usr/local/jdk /usr/local/maven/bin/mvn --version
ENV JAVA_HOME=/usr/local/jdk MAVEN_HOME=/usr/local/maven MAVEN_CONFIG="" PATH=/usr/local/jdk/bin:/usr/local/maven/bin:$PATH
COPY Dockerfile /opt/hydra/
USER 65534:65534
WORKDIR /workspace
