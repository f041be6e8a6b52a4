# shellcheck shell=bash
# The peer whose page the viewer is measured against: async-profiler's converter.
apt_install maven
if [ ! -f "$TOOLS/jfr-converter/jfr-converter.jar" ]; then
    mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
        -Dartifact=tools.profiler:jfr-converter:4.1 -Dmdep.stripVersion -DoutputDirectory="$TOOLS/jfr-converter"
fi
