# Pinned downloads into $CACHE.

MAVEN_REPOSITORY=${MAVEN_REPOSITORY:-https://repo.maven.apache.org/maven2}

# Trino 476 and OpenSearch 3 need the newer JDK. Every other Java server runs on the older.
JDK=$CACHE/jdk-17/lib/jvm
NEW_JDK=$CACHE/jdk-24/lib/jvm

jdk_install() { conda_install "$CACHE/jdk-17" openjdk=17; }
new_jdk_install() { conda_install "$CACHE/jdk-24" openjdk=24; }

# conda_install PREFIX ARG...
conda_install() {
	local prefix=$1
	shift
	[[ -e $prefix/.complete ]] && return
	have micromamba || die "install micromamba (https://mamba.readthedocs.io) and run this again"
	say "installing $(basename "$prefix") from conda-forge"
	rm -rf "$prefix"
	with_progress "still installing $(basename "$prefix")" \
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
	with_progress "still downloading $(basename "$list" .sha256)" \
		curl --fail --location --no-progress-meter --retry 3 --parallel --parallel-max 4 "${requests[@]}" ||
		die "could not download from $MAVEN_REPOSITORY; set MAVEN_REPOSITORY to use a mirror"
	(cd "$dir" && printf %s "$sums" | sha256sum --check --quiet) ||
		die "a download does not match its checksum in $list"
}
