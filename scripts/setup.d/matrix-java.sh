# shellcheck shell=bash
# The JDKs that the matrix tests profile, as $TOOLS/jdk/VERSION. One that the system has is not installed again.
mkdir -p "$TOOLS/jdk"
for release in 11.0.30 17 21.0.10 25; do
    major=${release%%.*}
    home=$(grep -ls "^JAVA_VERSION=\"${major}[.\"]" /usr/lib/jvm/*/release | head -n 1 || true)
    home=${home%/release}
    if [ ! -x "$home/bin/javac" ] || [ -z "$home" ]; then
        conda_env "jdk$major" "openjdk=$release"
        home=$TOOLS/conda/jdk$major/lib/jvm
    fi
    ln -sfn "$(realpath "$home")" "$TOOLS/jdk/$major"
done
