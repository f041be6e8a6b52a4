# shellcheck shell=bash
# async-profiler and its converter, the peers of the Java and JFR benchmarks.
command -v javac >/dev/null || apt_install default-jdk-headless
command -v mvn >/dev/null || apt_install maven
for artifact in async-profiler jfr-converter; do
    [ -f "$TOOLS/async-profiler/$artifact-4.1.jar" ] ||
        mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
            "-Dartifact=tools.profiler:$artifact:4.1" "-DoutputDirectory=$TOOLS/async-profiler"
done
