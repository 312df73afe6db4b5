#!/bin/bash
# Fetches Apache Kafka's jars from Maven Central into the folder given, for KAFKA_JARS. It needs Java 17 and Maven.
set -euo pipefail
jars=${1:?name the folder}
pom=$(dirname "$0")/pom.xml

if ! cmp --silent "$pom" "$jars/pom.xml"; then
  mkdir -p "$jars"
  rm -f "$jars"/*.jar
  mvn --quiet --batch-mode --file "$pom" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$(realpath "$jars")"
  cp "$pom" "$jars/pom.xml"
fi
ls "$jars"/kafka_2.13-*.jar
