# shellcheck shell=bash
# The JDK versions that the matrix tests profile, beside the system's own.
conda_env jdk11 openjdk=11.0.30
conda_env jdk21 openjdk=21.0.10
# A system JDK of one of these versions is used instead.
for version in 17 25; do
    grep -qs "^JAVA_VERSION=\"${version}[.\"]" /usr/lib/jvm/*/release || conda_env "jdk$version" "openjdk=$version"
done
