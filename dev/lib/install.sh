# Pinned downloads into $CACHE.

MAVEN_REPOSITORY=${MAVEN_REPOSITORY:-https://repo.maven.apache.org/maven2}

# One prefix holds Trino 434, the Temporal CLI, OpenSSL and the JDK that every Java server but Trino 476 runs on.
TOOLS=$CACHE/trino-434
JDK=$TOOLS/lib/jvm

tools_install() {
	conda_install "$TOOLS" trino-server=434 temporalio-cli=1.7.0 openjdk=17
}

# conda_install PREFIX ARG...
conda_install() {
	local prefix=$1
	shift
	[[ -e $prefix/.complete ]] && return
	have micromamba || die "install micromamba (https://mamba.readthedocs.io) and run this again"
	say "installing $(basename "$prefix") from conda-forge"
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
	touch "$prefix/.complete"
}

# maven_fetch LIST DIR downloads every "SHA-256 PATH" line of LIST into DIR, and checks it.
maven_fetch() {
	local list=$1 dir=$2 sum path requests=() sums=
	mkdir -p "$dir"
	while read -r sum path; do
		requests+=(--output "$dir/${path##*/}" "$MAVEN_REPOSITORY/$path")
		sums+="$sum  ${path##*/}"$'\n'
	done <"$list"
	curl --fail --location --no-progress-meter --retry 3 --parallel --parallel-max 4 "${requests[@]}" ||
		die "could not download from $MAVEN_REPOSITORY; set MAVEN_REPOSITORY to use a mirror"
	(cd "$dir" && printf %s "$sums" | sha256sum --check --quiet) ||
		die "a download does not match its checksum in $list"
}
